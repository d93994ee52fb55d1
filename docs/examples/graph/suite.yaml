task: classification
datasets: [{name: mine, path: edges.csv, nodes: nodes.csv}]
victims: [gcn]
attackers: [random, dfda]
budgets: [1]
seeds: [0]
targets: 3
