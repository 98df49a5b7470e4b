"""Models, layers, optimisers, schedules and the trainer."""

from tegula.nn._activations import *
from tegula.nn._layers import *
from tegula.nn._models import *
from tegula.nn._optimizers import *
from tegula.nn._parameters import *
from tegula.nn._schedules import *
from tegula.nn._sequences import *
from tegula.nn._trainer import *
