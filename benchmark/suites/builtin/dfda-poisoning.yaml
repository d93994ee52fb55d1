# DFDA, experiment 5: DFDA against Nettack under poisoning
task: classification
scenario: poisoning
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims: [gcn, gcn_jaccard, gcn_svd]
attackers: [dfda, nettack]
budgets: [1, 2, 3, 5, 8]
seeds: [0, 1, 2]
