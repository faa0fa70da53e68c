"""A shop's order desk. `state` is the attempt's own copy of its row's `initial_state`."""


def order_status(state, order: str):
    """Tell where an order is."""
    return state["orders"][order]


def cancel_order(state, order: str):
    """Cancel an order."""
    if order not in state["orders"]:
        raise ValueError(f"there is no order {order}")
    state["orders"][order] = "cancelled"
    return "cancelled"
