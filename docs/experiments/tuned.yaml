# Default against selected options.
task: classification
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims: [gcn]
attackers: [dfda, {name: dfda, tuned: true}]
budgets: [3]
seeds: [0, 1, 2]
selection: {budget: 3, targets: 50}
---
task: retrieval
datasets: [cora, citeseer]
victims: [grace]
attackers: [cleave, {name: cleave, tuned: true}]
budgets: [5]
seeds: [0, 1, 2]
