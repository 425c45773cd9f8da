"""The symbolic executor. It knows no rule: checkers subscribe to what it sees.

Each function is explored once as a root, callees first. Blocks run in source order, each with a
small set of path states. Where paths join, states that differ in one condition are merged
exactly and the least distinctive of the rest are dropped, never blurred. So every block is
reached at a cost linear in the function's size, and every report comes from one real path.

A call is followed into its body only when that can matter: untrusted data goes in, a resource or
lock changes hands, or the callee holds a report that depends on its caller. Otherwise the
callee's `Summary` says what it may change. Kernel routines are models (`data/routines.toml`).

Intervals decide most branches. z3 sees only candidates, to refute them or give their values.

The `Explorer` is built in layers: `Machine` (symbols, events), `Accessor` (memory), `Evaluator`
(expressions), `Routines` and `Effects` (models), `Caller` (calls), `Flow` (branches, loops) and
`Explorer` (blocks, exceptions).
"""
