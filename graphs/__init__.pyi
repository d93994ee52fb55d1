from .edits import Edits as Edits
from .errors import UserError as UserError
from .graph import Graph as Graph
