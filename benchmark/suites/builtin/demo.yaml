# Both tasks on a small generated graph, with no download
task: classification
datasets: [demo]
victims: [gcn]
attackers: [random, degree, {name: dfda, iterations: 30}, whitebox]
budgets: [1, 3]
seeds: [0, 1]
targets: 20
---
task: retrieval
datasets: [demo]
victims: [grace]
attackers: [random, degree, cleave, whitebox]
budgets: [1, 3]
seeds: [0, 1]
