# DFDA, experiment 1: five optimisers on node 0 of Cora, with loss traces
task: classification
datasets: [cora_lcc]
victims: [gcn]
attackers:
  - name: dfda
    optimiser: [OnePlusOne, DiscreteOnePlusOne, DoubleFastGADiscreteOnePlusOne, DE, RandomSearch]
budgets: [5]
seeds: [0, 1, 2]
targets: [0]
loss_traces: true
