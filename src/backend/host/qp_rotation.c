/* Chooses the QPs to read between dumps. Processes take turns, and each spends most turns on its QPs that move. */
#include "backend/host/traffic_state.h"

#include <stdlib.h>

/* One turn in so many goes to any of a process's QPs, to find those that have woken up. */
enum { TURNS_FOR_ANY_QP = 4 };

struct choice {
    struct process_traffic *traffic;
    struct map chosen;
    struct tries {
        size_t rows, moving;
    } * tries; /* by account */
};

static bool choose(struct choice *choice, uint32_t row)
{
    const struct followed_qp *followed = accounts_followed(&choice->traffic->now, row);

    if ((followed && followed->is_gone) || map_get(&choice->chosen, row) != MAP_MISSING)
        return false;
    map_put(&choice->chosen, row, 0);
    *LIST_PUSH(choice->traffic->planned) = row;
    return true;
}

static uint32_t next_of(const position_list *list, uint32_t *cursor)
{
    *cursor %= (uint32_t)list->count;
    return list->items[(*cursor)++];
}

/* Returns false if the account has no QP left to choose. */
static bool take_turn(struct choice *choice, size_t position)
{
    struct qp_accounts *accounts = &choice->traffic->now;
    struct account *account = &accounts->accounts.items[position];
    struct account_history *history = &account->history;
    struct tries *tries = &choice->tries[position];

    if (account->is_skipped)
        return false;
    bool prefers_moving = ++history->turns % TURNS_FOR_ANY_QP;

    while (prefers_moving && tries->moving++ < account->moving.count)
        if (choose(choice, accounts->followed.items[next_of(&account->moving, &history->next_moving)].row))
            return true;
    while (tries->rows++ < account->rows.count)
        if (choose(choice, next_of(&account->rows, &history->next_row)))
            return true;
    return false;
}

void rotation_choose(struct process_traffic *traffic, size_t budget)
{
    size_t count = traffic->now.accounts.count;
    struct choice choice = { .traffic = traffic, .tries = allocate(MAX(count, 1), sizeof(*choice.tries)) };

    traffic->planned.count = 0;
    LIST_EACH (row, traffic->unrated)
        if (traffic->planned.count < budget)
            choose(&choice, *row);
    traffic->unrated.count = 0;
    for (size_t passed = 0; passed < count && traffic->planned.count < budget;)
        passed = take_turn(&choice, traffic->next_account++ % count) ? 0 : passed + 1;
    map_clear(&choice.chosen);
    free(choice.tries);
}
