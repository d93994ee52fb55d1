# Scout beside DFDA and the white-box reference.
task: retrieval
datasets: [cora, citeseer]
victims: [grace, gca, epagcl]
attackers: [{name: scout, queries: 50}, {name: dfda, iterations: 16}, whitebox]
budgets: [5]
seeds: [0, 1, 2]
---
task: retrieval
datasets: [{name: amazon_photo, query: blend}, dblp, coauthor_cs]
victims: [grace, gca, epagcl]
attackers: [{name: scout, queries: 50}, whitebox]
budgets: [5]
seeds: [0, 1, 2]
targets: 100
