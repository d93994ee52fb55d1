# CLEAVE's ablation of the edge-drop rate
task: retrieval
datasets: [pubmed, {name: amazon_photo, query: blend}, coauthor_cs]
victims: [grace, gca, epagcl]
attackers:
  - name: cleave
    label: cleave
    edge_drop: [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    # The same settings on every dataset, not the tuned ones, and the fill of the authors' code.
    width: 256
    epochs: 300
    degree_exponent: 0
    fill: true
budgets: [1, 2, 3, 4, 5]
seeds: [0, 1, 2]
