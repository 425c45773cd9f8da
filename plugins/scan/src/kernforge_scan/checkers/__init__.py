"""The built-in checkers."""

from kernforge_scan.checkers.bounds import Bounds
from kernforge_scan.checkers.callbacks import NotifyRoutines, ObjectCallbacks
from kernforge_scan.checkers.completion import Completion
from kernforge_scan.checkers.disclosure import Disclosure
from kernforge_scan.checkers.double_fetch import DoubleFetch
from kernforge_scan.checkers.extents import Extents
from kernforge_scan.checkers.irql import Irql
from kernforge_scan.checkers.kept_values import KeptValues
from kernforge_scan.checkers.leftovers import Leftovers
from kernforge_scan.checkers.lifetimes import Lifetimes
from kernforge_scan.checkers.locks import Locks
from kernforge_scan.checkers.nulls import Nulls
from kernforge_scan.checkers.overflow import Overflow
from kernforge_scan.checkers.pairs import Pairs
from kernforge_scan.checkers.privileges import Privileges
from kernforge_scan.checkers.probes import Probes
from kernforge_scan.checkers.startup import Startup
from kernforge_scan.checkers.strings import Strings
from kernforge_scan.checkers.surface import ServerRpcs, Surface
from kernforge_scan.checkers.unset import IgnoredResults, UnsetValues

# Where two would report one mistake, the earlier one does.
CHECKERS = (
    Lifetimes,
    Leftovers,
    Completion,
    Nulls,
    UnsetValues,
    DoubleFetch,
    Bounds,
    Overflow,
    Extents,
    KeptValues,
    Strings,
    Probes,
    Disclosure,
    Locks,
    Pairs,
    Startup,
    Irql,
    Privileges,
    ObjectCallbacks,
    NotifyRoutines,
    ServerRpcs,
    Surface,
    IgnoredResults,
)
