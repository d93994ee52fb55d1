# DFDA, experiment 2: the number of iterations
task: classification
scenario: poisoning
datasets: [citeseer_lcc]
victims: [gcn]
attackers:
  - {name: dfda, iterations: [10, 25, 50, 75, 100, 150]}
budgets: [5]
seeds: [0, 1, 2]
