# DFDA, experiment 4: defences under evasion, bypassed as in the paper and at work
task: classification
datasets: [cora_lcc, citeseer_lcc, polblogs]
victims:
  - gcn
  - {name: gcn_jaccard, clean_queries: [false, true]}
  - {name: gcn_svd, clean_queries: [false, true]}
attackers: [dfda]
budgets: [1, 2, 3, 5, 8]
seeds: [0, 1, 2]
