task: classification
datasets: [demo]
victims:
  - {name: ./model.py:Net, arguments: {hidden: 32}, epochs: 100}
attackers: [random, {name: dfda, iterations: 5}]
budgets: [2]
seeds: [0]
targets: 5
