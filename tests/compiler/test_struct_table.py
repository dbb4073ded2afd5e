import pytest

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.compiler.struct_table import table_of, viewer


class Account(Struct):
    balance: float = 1.5
    payments: int = 0
    is_open: bool = True


as_account = viewer(Account)


@kernel
def pay(table, row, amount):
    account = as_account(table[row])
    account.balance += amount
    account.payments += 1
    account.is_open = account.balance > 0.0


def test_kernels_and_python_see_the_same_rows():
    table = table_of(Account, 3)
    as_account(table[2]).balance = 4.0
    pay(table, 2, 0.25)
    pay(table, 0, -2.0)
    found = [(each.balance, each.payments, each.is_open) for each in map(as_account, table.copy())]
    assert found == [(-0.5, 1, False), (1.5, 0, True), (4.25, 1, True)]


def test_a_struct_with_an_array_is_refused():
    class Holder(Struct):
        values: Vector

    with pytest.raises(TypeError, match="values"):
        table_of(Holder, 2)
