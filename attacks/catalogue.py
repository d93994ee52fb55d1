"""The built-in attacks. Nothing heavy is imported here, so listing them is instant."""

# name: (where its class is, summary)
ATTACKS = {
    "random": ("attacks.random:Random", "both tasks: uniformly drawn flips"),
    "degree": ("attacks.degree:Degree", "both tasks: edges to the partners of highest degree"),
    "dfda": ("attacks.dfda:DFDA", "both tasks: derivative-free search by queries"),
    "scout": ("attacks.scout:Scout", "both tasks: Bayesian search by few queries"),
    "whitebox": ("attacks.whitebox:Whitebox", "both tasks: search on the victim itself, the reference"),
    "oracle": ("attacks.oracle:Oracle", "both tasks: the same search on a separately seeded copy"),
    "nettack": ("attacks.nettack:Nettack", "both tasks: exact greedy flips on a surrogate"),
    "fga": ("attacks.fga:FGA", "classification: gradient of a surrogate GCN"),
    "sga": ("attacks.sga:SGA", "classification: gradient of a linear surrogate, on few candidates"),
    "prbcd": ("attacks.prbcd:PRBCD", "classification: projected gradient descent on a random block"),
    "cleave": ("attacks.cleave:Cleave", "retrieval: gradient of a contrastive surrogate"),
    "sever": ("attacks.sever:Sever", "retrieval: search by rank on an ensemble of surrogates"),
    "pagerank": ("attacks.pagerank:PageRank", "retrieval: personalised PageRank"),
    "infmax": ("attacks.infmax:InfMax", "retrieval: greedy influence maximisation"),
    "viking": ("attacks.viking:Viking", "retrieval: neighbours in the target's cluster"),
    "rlp": ("attacks.rlp:RLP", "retrieval: the edges that an autoencoder finds least likely"),
    "infattack": ("attacks.infattack:InfAttack", "retrieval: label influence"),
    "graphmi": ("attacks.graphmi:GraphMI", "retrieval: the edges that model inversion recovers"),
    "graphzoom": ("attacks.graphzoom:GraphZoom", "retrieval: the neighbours most sensitive to their features"),
    "agpoa": ("attacks.agpoa:AGPOA", "retrieval: gradient with momentum on a student of the proxy"),
    "nag_r": ("attacks.nag_r:NagR", "retrieval: Nesterov gradient on a student of the proxy"),
}
