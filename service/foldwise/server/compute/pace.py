"""A background task's progress, which moves with its cost between the ends of its long units."""

from foldwise.server.compute.messages import Costly, Progress, Remark, Spent

_TRUST = 0.5  # The estimate weighs as much as having seen this share of the work done.
_LEAST_LEFT = 0.15  # Of what has been spent. Past its estimate, progress slows and does not stop.
_FURTHEST = 0.99


class Pace:
    """Spreads what is left of the bar over the seconds that seem to be left of the work."""

    def __init__(self) -> None:
        self.share = 0.0
        self._expected = self._total = self._spent = 0.0

    def hear(self, remark: Remark) -> None:
        match remark:
            case Costly(seconds):
                self._expected = self._total = seconds
            case Progress(done):
                whole = (self._spent + _TRUST * self._expected) / (done + _TRUST)
                self._total = self._spent + (1 - done) * whole
            case Spent(seconds):
                step, self._spent = max(seconds - self._spent, 0), seconds
                if self._expected and step:
                    left = max(self._total - seconds, _LEAST_LEFT * seconds)
                    self.share += (_FURTHEST - self.share) * step / (step + left)
