# Retrievers that scale their features always, and only in training.
task: retrieval
datasets: [{name: amazon_photo, query: blend}]
victims: [{name: gca, unit_rows: [true, training]}, {name: epagcl, unit_rows: [true, training]}]
attackers: [random, degree, pagerank, infmax, infattack]
budgets: [5]
seeds: [0]
---
task: retrieval
datasets: [cora, citeseer]
victims: [{name: gca, unit_rows: [true, training]}]
attackers: [random, degree, pagerank, infmax, infattack]
budgets: [5]
seeds: [0, 1, 2]
