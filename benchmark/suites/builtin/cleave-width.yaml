# CLEAVE's ablation of the surrogate's width
task: retrieval
datasets: [pubmed, {name: amazon_photo, query: blend}, coauthor_cs]
victims: [grace, gca, epagcl]
attackers:
  - name: cleave
    label: cleave
    width: [128, 256, 512]
    # The same settings on every dataset, not the tuned ones, and the fill of the authors' code.
    edge_drop_1: 0.3
    edge_drop_2: 0.4
    epochs: 300
    degree_exponent: 0
    fill: true
budgets: [1, 2, 3, 4, 5]
seeds: [0, 1, 2]
