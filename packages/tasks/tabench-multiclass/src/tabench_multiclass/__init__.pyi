from .classes import ClassFlows as ClassFlows
from .classes import MulticlassScenario as MulticlassScenario
from .classes import VehicleClass as VehicleClass
from .interactions import AsymmetricScenario as AsymmetricScenario
from .interactions import GiveWay as GiveWay
