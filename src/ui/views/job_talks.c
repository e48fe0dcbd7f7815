/* Who talks to whom: a matrix of senders against receivers, and the peers of the chosen host. */
#include "ui/views/job_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_WIDTH = 2, LEAST_BINS = 4, MAX_PEERS_ABOVE = 4, NUMBER_WIDTH = 9 };

static void draw_peer(struct pen pen, const struct job_talk *talk, const struct job_overview *overview)
{
    const double rates[] = { talk->tx_packets_per_s, talk->rx_packets_per_s };
    char text[VALUE_TEXT_SIZE];

    pen_left(&pen, talk->to == NO_HOST ? ROLE_TEXT : job_trouble_role(overview->hosts.items[talk->to].trouble),
             talk->peer, pen_room(&pen) - 2 * NUMBER_WIDTH - 6);
    pen_right(&pen, ROLE_TEXT, value_format(text, WHOLE(talk->qps), UNIT_COUNT), 6);
    for (enum series series = 0; series < SERIES_COUNT; series++)
        pen_right(&pen, ROLE_TX + series,
                  value_format(text, isnan(rates[series]) ? ABSENT : REAL(rates[series]), UNIT_PER_SECOND),
                  NUMBER_WIDTH);
}

/* Returns how many did not fit. */
static int draw_peers(const struct job_state *state, struct rect area)
{
    struct pen titles = pen_at(area, 0);
    int row = 1;
    char title[96];

    pen_left(&titles, ROLE_TITLE, FORMAT(title, "%s %s", job_chosen_host(state)->snapshot->host, glyphs->arrow),
             pen_room(&titles) - 2 * NUMBER_WIDTH - 6);
    pen_right(&titles, ROLE_TITLE, "QPS", 6);
    pen_right(&titles, ROLE_TITLE, "TXPKT/s", NUMBER_WIDTH);
    pen_right(&titles, ROLE_TITLE, "RXPKT/s", NUMBER_WIDTH);
    LIST_EACH (talk, state->overview.talks)
        if (talk->from == state->host)
            draw_peer(pen_at(area, row++), talk, &state->overview);
    return MAX(row - area.height, 0);
}

/* A cell is negative where no QP joins its hosts, and otherwise holds the packets a second. */
static double *sum_cells(const struct job_overview *overview, int per_bin, int bins, double *peak)
{
    double *cells = allocate((size_t)bins * (size_t)bins, sizeof(*cells));

    for (int i = 0; i < bins * bins; i++)
        cells[i] = -1;
    LIST_EACH (talk, overview->talks) {
        if (talk->to == NO_HOST)
            continue;
        double *cell = &cells[talk->from / per_bin * bins + talk->to / per_bin];
        *cell = fmax(*cell, 0) + fmax(talk->tx_packets_per_s, 0);
        *peak = fmax(*peak, *cell);
    }
    return cells;
}

static void draw_matrix(const struct job_state *state, struct rect area, struct pen *note)
{
    const struct job_overview *overview = &state->overview;
    int count = (int)overview->hosts.count, label = 0;
    double peak = 0;

    LIST_EACH (host, overview->hosts)
        label = MAX(label, MIN((int)text_width(host->snapshot->host), area.width / 3) + 1);
    int most = MAX(MIN(area.height, (area.width - label) / CELL_WIDTH), 1), per_bin = (count + most - 1) / most;
    int bins = (count + per_bin - 1) / per_bin, width = CLAMP((area.width - label) / bins, CELL_WIDTH, 4);
    double *cells = sum_cells(overview, per_bin, bins, &peak);
    for (int from = 0; from < bins; from++) {
        struct pen pen = pen_at(area, from);
        pen_left(&pen, from == state->host / per_bin ? ROLE_ACCENT : ROLE_DIM,
                 overview->hosts.items[(size_t)from * (size_t)per_bin].snapshot->host, label - 1);
        pen_space(&pen, 1);
        for (const double *cell = &cells[(size_t)from * (size_t)bins]; cell < &cells[(size_t)(from + 1) * (size_t)bins];
             cell++) {
            /* Hosts that are connected but silent still get a colour. */
            float share = *cell < 0 ? 0 : (float)fmax(peak > 0 ? *cell / peak : 0, 0.1F);
            heat_draw(&pen, (struct heat){ .kind = HEAT_LOAD, .value = share }, width);
        }
    }
    if (per_bin == 1 || !pen_whole(note, ROLE_DIM, " rows send to columns; %d hosts a cell ", per_bin))
        pen_whole(note, ROLE_DIM, " rows send to columns ");
    free(cells);
}

void job_talks_draw(const struct job_state *state, struct rect area)
{
    const struct job_overview *overview = &state->overview;
    struct box box = box_draw(area, "Who talks to whom");
    bool joins_hosts = false;
    int peers = 0;

    if (!overview->talks.count) {
        notice_draw(box.inside, "No peer is known",
                    overview->qps ? "A peer comes from a cm_id, from the QP's context as root, or from QP numbers that "
                                    "pair in only one way."
                                  : "The job has no QP that the kernel lists.");
        return;
    }
    LIST_EACH (talk, overview->talks) {
        peers += talk->from == state->host;
        joins_hosts |= talk->to != NO_HOST && talk->to != talk->from;
    }
    int list_height = 1 + CLAMP(peers, 2, MAX_PEERS_ABOVE);
    bool has_matrix = joins_hosts && box.inside.height - list_height >= MIN(LEAST_BINS, (int)overview->hosts.count);
    int left_out = draw_peers(state, rect_take_top(&box.inside, has_matrix ? list_height : box.inside.height));
    if (left_out)
        pen_at_end(&box.top, ROLE_DIM, " %d more peers ", left_out);
    if (has_matrix)
        draw_matrix(state, box.inside, &box.bottom);
    if (overview->qps_without_peer)
        pen_at_end(&box.bottom, ROLE_DIM, " %s with no known peer ",
                   words_count((double)overview->qps_without_peer, "QP").text);
}
