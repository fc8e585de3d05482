import os
import signal
import threading

import pytest

from lifestore import stopping
from lifestore.errors import Stopped


def test_an_inner_deadline_cannot_outlast_an_outer_one():
    with stopping.deadline(0), stopping.deadline(1000):
        assert stopping.remaining() == 0
        with stopping.exempt():
            stopping.check()
        with pytest.raises(Stopped, match="time limit"):
            stopping.check()
    assert stopping.remaining() is None


def test_a_generator_keeps_its_deadline_to_itself():
    @stopping.isolated
    def count(stop):
        with stopping.deadline(stop=stop):
            for number in range(3):
                stopping.check()
                yield number

    numbers = count(stop := threading.Event())
    assert list(count(stop)) == [0, 1, 2]
    assert next(numbers) == 0
    stop.set()
    stopping.check()
    with pytest.raises(Stopped, match="on request"):
        next(numbers)


def test_a_signal_waits_for_a_check_but_a_second_one_does_not():
    with stopping.HeldSignals() as signals:
        os.kill(os.getpid(), signal.SIGINT)
        with stopping.exempt():
            stopping.check()
        with pytest.raises(KeyboardInterrupt):
            stopping.check()
        assert not signals.forced
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        assert signals.forced


def test_a_signal_can_become_a_request_to_stop():
    stop, checked = threading.Event(), False
    with pytest.raises(KeyboardInterrupt), stopping.HeldSignals(stop):
        signal.raise_signal(signal.SIGINT)
        stopping.check()
        checked = stop.is_set()
    assert checked
