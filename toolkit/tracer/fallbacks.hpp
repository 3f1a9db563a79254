// Gives withheld calls their other chances: a fallback rule, or a value that `allow` lists.
#pragma once

#include "tracer/groups.hpp"

namespace opr {

// The levels to try after `withheld` was the verdict at `tried`. Empty if nothing is left to try.
std::optional<Levels> next_levels(const SecretCall &call, Levels tried, const Verdict &withheld);

// Settles the verdicts, and moves each withheld call from group to group until it is released or has nothing
// left to try. An item has a member `CallGroup *group`, whose outcome is selected, and `secrets_of(item)`
// gives its SecretCall. All calls take each step together, so that the solvers get full batches.
template <class Item, class SecretsOf>
void resolve_fallbacks(CallGroups &groups, std::vector<Item> &items, SecretsOf secrets_of) {
    groups.settle();
    std::vector<Item *> withheld;
    for (Item &item : items)
        if (!item.group->released()) withheld.push_back(&item);
    while (!withheld.empty()) {
        std::vector<Item *> moved;
        for (Item *item : withheld) {
            SecretCall call = secrets_of(*item);
            std::optional<Levels> levels =
                next_levels(call, item->group->levels, item->group->checked->verdict);
            if (!levels) continue;
            CallGroup &next = groups.trace(call, *levels);
            if (!next.checked) continue;
            item->group = &next;
            moved.push_back(item);
        }
        groups.settle();
        std::erase_if(moved, [](const Item *item) { return item->group->released(); });
        withheld = std::move(moved);
    }
}

} // namespace opr
