// The links of std::list, which is a ring that includes a header node.
#pragma once

#include <list>
#include <utility>

namespace std::__detail {
namespace {

void join(_List_node_base *left, _List_node_base *right) {
    left->_M_next = right;
    right->_M_prev = left;
}

} // namespace

void _List_node_base::_M_hook(_List_node_base *before) noexcept {
    join(before->_M_prev, this);
    join(this, before);
}

void _List_node_base::_M_unhook() noexcept { join(_M_prev, _M_next); }

// Moves the nodes from `first` up to `end` in front of this one.
void _List_node_base::_M_transfer(_List_node_base *first, _List_node_base *end) noexcept {
    if (this == end || first == end) return;
    _List_node_base *last = end->_M_prev;
    join(first->_M_prev, end);
    join(_M_prev, first);
    join(last, this);
}

void _List_node_base::_M_reverse() noexcept {
    _List_node_base *node = this;
    do {
        std::swap(node->_M_next, node->_M_prev);
        node = node->_M_next;
    } while (node != this);
}

void _List_node_base::swap(_List_node_base &one, _List_node_base &other) noexcept {
    _List_node_base spare{&spare, &spare};
    spare._M_transfer(one._M_next, &one);
    one._M_transfer(other._M_next, &other);
    other._M_transfer(spare._M_next, &spare);
}

} // namespace std::__detail
