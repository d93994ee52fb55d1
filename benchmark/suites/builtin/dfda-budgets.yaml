# DFDA, experiment 3: the budget and the type of perturbation
task: classification
scenario: poisoning
perturb: [structure, features]
datasets: [citeseer_lcc]
victims: [gcn]
attackers: [dfda]
budgets: [1, 2, 3, 5, 8]
seeds: [0, 1, 2]
---
# In the paper, both types together spend the sum of their budgets.
task: classification
scenario: poisoning
perturb: both
datasets: [citeseer_lcc]
victims: [gcn]
attackers: [dfda]
budgets: [2, 4, 6, 10, 16]
seeds: [0, 1, 2]
