"""Read-through: asking the store for results that the engine is working on."""

import logging
import time

from lifestore.engine.hashlife import Engine
from lifestore.errors import DamageError
from lifestore.store import results
from lifestore.store.database import Database

FIRST_SLICE = 64
QUESTIONS = 256
FRUITLESS_SHARE = 0.03
FIRST_ALLOWANCE = 0.03
TRUSTED_SECONDS = 5.0
"""Spent on hits whatever their recorded cost, which leaves out all that was already in the cache."""
SECONDS_PER_DIGEST = 4e-7
SECONDS_PER_RESULT = 1e-7


class ReadThrough:
    """Asks only about results that have outlasted a slice of work, so a look-up is cheaper than its prize.

    Slices are short while answers keep coming and double while none do. Look-ups that find nothing get a
    small share of the time, plus what the answers have saved, so other patterns' results cost little.
    """

    def __init__(self, database: Database, rule_key: bytes) -> None:
        self._database, self._rule_key = database, rule_key
        self._stocked = results.any_for(database, rule_key)
        self._started = time.monotonic()
        self._credit = FIRST_ALLOWANCE
        self._trust = TRUSTED_SECONDS
        self._slice = FIRST_SLICE

    def begin_jump(self) -> None:
        self._slice = FIRST_SLICE

    def slice(self, engine: Engine, most: int) -> int:
        """How many results to compute before the next look-up."""
        return min(self._slice, most) if self._allowance(engine) > 0 else most

    def _allowance(self, engine: Engine) -> float:
        # This run's own results are worth asking for only once the cache has lost some.
        if not self._stocked and not engine.evictions:
            return 0
        return self._credit + FRUITLESS_SHARE * (time.monotonic() - self._started)

    def look_up(self, engine: Engine) -> int:
        """Counts the results loaded."""
        allowance, start = self._allowance(engine), time.monotonic()
        if allowance <= 0:
            return 0
        asked = engine.questions(QUESTIONS, int(allowance / SECONDS_PER_DIGEST) + QUESTIONS)
        questions = {(question.digest, question.step): question for question in asked}
        try:
            with self._database.reading():
                found = results.find(self._database, self._rule_key, questions)
                loaded = engine.answer([(questions[r.node, r.step], r.value, r.cost) for r in found])
        except DamageError as error:
            logging.getLogger("lifestore").warning("Computing a stored result again: %s", error)
            found, loaded = [], 0
        seconds = time.monotonic() - start
        forgiven = min(seconds, self._trust) if found else 0
        self._trust -= forgiven
        self._credit += sum(result.cost for result in found) * SECONDS_PER_RESULT + forgiven - seconds
        self._slice = FIRST_SLICE if found else 2 * self._slice
        return loaded
