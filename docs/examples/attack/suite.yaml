task: classification
datasets: [demo]
victims: [gcn]
attackers:
  - random
  - ./attack.py:Unlike
  - {name: ./attack.py:Unlike, tuned: true}
budgets: [3]
seeds: [0]
targets: 10
