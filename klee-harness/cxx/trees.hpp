// The red-black tree behind map and set.
//
// A tree has a red header node, which is its end(). The header and the root are each other's parent, and the
// header's children are the first and the last node. Each rule is written once, for either side.
#pragma once

#include <map>

namespace {

using Node = std::_Rb_tree_node_base;
constexpr auto kRed = std::_S_red, kBlack = std::_S_black;
enum Side { kLeft, kRight };

Side opposite(Side side) { return static_cast<Side>(side ^ 1); }
Node *&child(Node *node, Side side) { return side == kLeft ? node->_M_left : node->_M_right; }
Side side_of(const Node *node) { return node == node->_M_parent->_M_left ? kLeft : kRight; }
bool is_red(const Node *node) { return node != nullptr && node->_M_color == kRed; }
bool is_header(const Node *node) { return is_red(node) && node->_M_parent->_M_parent == node; }

// The next node in order, in that direction.
Node *neighbour(Node *node, Side side) {
    if (is_header(node)) return child(node, opposite(side));
    if (Node *below = child(node, side)) {
        while (child(below, opposite(side)) != nullptr) below = child(below, opposite(side));
        return below;
    }
    while (!is_header(node->_M_parent) && side_of(node) == side) node = node->_M_parent;
    return node->_M_parent;
}

void adopt(Node *parent, Side side, Node *node) {
    child(parent, side) = node;
    if (node != nullptr) node->_M_parent = parent;
}

class Tree {
public:
    explicit Tree(Node &header) : header_(&header) {}

    void insert(Node *node, Node *parent, Side side) {
        *node = {kRed, parent, nullptr, nullptr};
        if (parent == header_) {
            header_->_M_parent = header_->_M_left = header_->_M_right = node;
        } else {
            child(parent, side) = node;
            if (parent == child(header_, side)) child(header_, side) = node;
        }
        separate_reds(node);
        root()->_M_color = kBlack;
    }

    void erase(Node *node) {
        if (node == header_->_M_left) header_->_M_left = neighbour(node, kRight);
        if (node == header_->_M_right) header_->_M_right = neighbour(node, kLeft);
        if (node->_M_left == nullptr || node->_M_right == nullptr) return unlink(node);
        // The next node has no left child, so it can leave its own place and take this one's.
        Node *heir = neighbour(node, kRight);
        unlink(heir);
        replace(node, heir);
        adopt(heir, kLeft, node->_M_left);
        adopt(heir, kRight, node->_M_right);
        heir->_M_color = node->_M_color;
    }

private:
    Node *root() const { return header_->_M_parent; }

    void replace(Node *old, Node *with) {
        if (old != root()) return adopt(old->_M_parent, side_of(old), with);
        header_->_M_parent = with;
        if (with != nullptr) with->_M_parent = header_;
    }

    // Moves the node down to that side, and lifts its other child into its place.
    void rotate(Node *node, Side side) {
        Node *lifted = child(node, opposite(side));
        replace(node, lifted);
        adopt(node, opposite(side), child(lifted, side));
        adopt(lifted, side, node);
    }

    // No red node may have a red parent.
    void separate_reds(Node *node) {
        while (node != root() && is_red(node->_M_parent)) {
            Node *parent = node->_M_parent, *grandparent = parent->_M_parent;
            Side side = side_of(parent);
            grandparent->_M_color = kRed;
            if (Node *uncle = child(grandparent, opposite(side)); is_red(uncle)) {
                parent->_M_color = uncle->_M_color = kBlack;
                node = grandparent;
                continue;
            }
            if (side_of(node) != side) rotate(parent, side);
            child(grandparent, side)->_M_color = kBlack;
            return rotate(grandparent, opposite(side));
        }
    }

    // Takes out a node that has at most one child.
    void unlink(Node *node) {
        Node *only = node->_M_left != nullptr ? node->_M_left : node->_M_right;
        if (only != nullptr)
            only->_M_color = kBlack;
        else
            add_black_above(node);
        replace(node, only);
    }

    // Every way down has equally many black nodes, so the ways through a leaf need one more before it goes.
    void add_black_above(Node *node) {
        for (; node != root() && !is_red(node); node = node->_M_parent) {
            Node *parent = node->_M_parent;
            Side near = side_of(node), far = opposite(near);
            if (is_red(child(parent, far))) {
                std::swap(parent->_M_color, child(parent, far)->_M_color);
                rotate(parent, near);
            }
            Node *sibling = child(parent, far);
            if (!is_red(sibling->_M_left) && !is_red(sibling->_M_right)) {
                sibling->_M_color = kRed;
                continue;
            }
            if (!is_red(child(sibling, far))) rotate(sibling, far);
            Node *top = child(parent, far);
            top->_M_color = parent->_M_color;
            parent->_M_color = child(top, far)->_M_color = kBlack;
            return rotate(parent, near);
        }
        node->_M_color = kBlack;
    }

    Node *header_;
};

} // namespace

namespace std {

Node *_Rb_tree_increment(Node *node) noexcept { return neighbour(node, kRight); }
Node *_Rb_tree_decrement(Node *node) noexcept { return neighbour(node, kLeft); }
const Node *_Rb_tree_increment(const Node *node) noexcept {
    return neighbour(const_cast<Node *>(node), kRight);
}
const Node *_Rb_tree_decrement(const Node *node) noexcept {
    return neighbour(const_cast<Node *>(node), kLeft);
}

void _Rb_tree_insert_and_rebalance(bool on_left, Node *node, Node *parent, Node &header) noexcept {
    Tree(header).insert(node, parent, on_left ? kLeft : kRight);
}

Node *_Rb_tree_rebalance_for_erase(Node *node, Node &header) noexcept {
    Tree(header).erase(node);
    return node;
}

} // namespace std
