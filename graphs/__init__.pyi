from .datasets import load_dataset as load_dataset
from .edits import Edits as Edits
from .errors import UserError as UserError
from .graph import Graph as Graph
from .own import from_pyg as from_pyg
from .own import read_graph as read_graph
