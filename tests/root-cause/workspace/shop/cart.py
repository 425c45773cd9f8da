def price_of(catalog, sku):
    return catalog[sku]


def checkout(catalog, items):
    total = 0
    for sku in items:
        total += price_of(catalog, sku)
    return total
