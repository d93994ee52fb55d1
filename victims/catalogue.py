"""The built-in victims. Nothing heavy is imported here, so listing them is instant."""

# name: (where its class is, summary)
VICTIMS = {
    "gcn": ("victims.classifiers.gcn:GCN", "classification: two-layer GCN"),
    "gcn_jaccard": ("victims.classifiers.jaccard:GCNJaccard", "classification: GCN without dissimilar edges"),
    "gcn_svd": ("victims.classifiers.svd:GCNSVD", "classification: GCN on a low-rank graph"),
    "grace": ("victims.encoders.retrievers:GRACE", "retrieval: contrastive GCN, uniform views"),
    "gca": ("victims.encoders.retrievers:GCA", "retrieval: contrastive GCN, views weighted by degree"),
    "epagcl": ("victims.encoders.retrievers:EPAGCL", "retrieval: contrastive GCN, views that also add edges"),
    "gat": ("victims.modules.zoo:GAT", "both tasks: graph attention"),
    "sage": ("victims.modules.zoo:SAGE", "both tasks: GraphSAGE"),
    "gin": ("victims.modules.zoo:GIN", "both tasks: graph isomorphism network"),
    "sgc": ("victims.modules.zoo:SGC", "both tasks: linear graph convolution"),
    "appnp": ("victims.modules.zoo:APPNP", "both tasks: personalised PageRank propagation"),
    "mlp": ("victims.modules.zoo:MLP", "both tasks: the control that edges cannot move"),
}
