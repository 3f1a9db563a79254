/* The step budget, in decisions. It is part of what "hang" means, so it is fixed for an ABI version. */
#ifndef OPR_BUDGET_H
#define OPR_BUDGET_H

enum {
    OPR_BASE_BUDGET = 1 << 21,
    OPR_LARGEST_BASE_BUDGET = 1 << 30,
    OPR_BUDGET_PER_TEXT_BYTE = 64,
};

#endif
