"""A tool as a service that all episodes share."""

from chaosbench.scenario.fields import Declared


class Service(Declared):
    pass
