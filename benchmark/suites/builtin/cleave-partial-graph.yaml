# CLEAVE's ablation of the share of edges that the attacker knows
task: retrieval
datasets: [pubmed, {name: amazon_photo, query: blend}, coauthor_cs]
victims: [grace, gca, epagcl]
attackers:
  - name: cleave
    label: cleave
    known_edges: [0.2, 0.4, 0.6, 0.8, 1]
    # The same settings on every dataset, not the tuned ones, and the fill of the authors' code.
    edge_drop_1: 0.3
    edge_drop_2: 0.4
    width: 256
    epochs: 300
    degree_exponent: 0
    fill: true
budgets: [1, 2, 3, 4, 5]
seeds: [0, 1, 2]
