from .networks.network import Network as Network
from .recipe import Lesson as Lesson
from .recipe import Recipe as Recipe
from .tasks.task import Judge as Judge
