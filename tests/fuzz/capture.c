/* The file of rdmatop capture: its reader, and the decoders on whatever it accepts. */
#include "capture/player.h"
#include "capture/recorder.h"

#include "fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { SEED_ROOM = 16 << 20 };

/* A MAD that a damaged capture never answers keeps its slot, and the wait for it would take real time. */
void __wrap_in_flight_limits_wait(void *limits); /* NOLINT(bugprone-reserved-identifier) */
static struct io *current;
void __wrap_in_flight_limits_wait(void *limits) /* NOLINT(bugprone-reserved-identifier) */
{
    if (current)
        current->sleep_until(current, io_now(current) + SECOND);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct demand demand = { .live = EVERY_TABLE };
    int fd = open(fuzz_as_file(data, size), O_RDONLY | O_CLOEXEC);
    struct snapshot snapshot = { 0 };
    struct consumer consumer = { 0 };
    char error[ERROR_SIZE];
    struct capture *capture = capture_read(fd, error);

    close(fd);
    if (!capture) {
        fuzz_require_clean("the error", error);
        return 0;
    }
    struct player *player = player_open(capture, &(struct name_map){ 0 });
    current = player_io(player);
    while (player_next(player, &demand, &snapshot))
        consumer_take(&consumer, &snapshot);
    consumer_finish(&consumer, size);
    snapshot_release(&snapshot);
    player_close(player);
    current = NULL;
    return 0;
}

/* Most changes must leave the lines whole to reach the decoders, so this changes a digit or drops a line. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (!size || *data != '{' || hash_mix(seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (uint64_t chance = hash_mix(seed), edits = 1 + chance / 4 % 8; edits && size; edits--) {
        chance = hash_mix(chance);
        uint8_t *at = data + chance % size, *end = data + size, *line_end = memchr(at, '\n', (size_t)(end - at));
        uint8_t *next_end = line_end ? memchr(line_end + 1, '\n', (size_t)(end - line_end - 1)) : NULL;
        if (!next_end)
            continue;
        uint8_t *value = memrchr(line_end, ':', (size_t)(next_end - line_end));
        if (chance >> 60 == 0 || !value) {
            memmove(line_end, next_end, (size_t)(end - next_end));
            size -= (size_t)(next_end - line_end);
            continue;
        }
        value += (chance >> 24) % (size_t)(next_end - value);
        if (*value && strchr("0123456789abcdef", *value))
            *value = (uint8_t) "0123456789abcdef"[chance >> 56 & 15];
    }
    return size;
}

void fuzz_make_seeds(void)
{
    static const char *const scenarios[] = { "is3,hosts=2,objects=1,qps=2", "opa,hosts=2,objects=1,qps=2",
                                             "huge,hosts=2,radix=4,objects=1,qps=4",
                                             "huge,hosts=2,radix=4,objects=1,qps=4,smp=keyed", "roce,objects=1,qps=4" };
    char *text = allocate(SEED_ROOM, 1), spec[100], error[ERROR_SIZE];

    for (size_t i = 0; i < ARRAY_LEN(scenarios); i++) {
        struct sim *sim = sim_create(FORMAT(spec, "%s,clock=manual", scenarios[i]), error, sizeof(error));
        struct settings settings = {
            .interval_ns = SECOND, .timeout_ns = 30 * SECOND, .host = "gpu-017", .fabric = true
        };
        struct snapshot snapshot = { 0 };
        if (!sim)
            fuzz_fail("%s", error);
        struct recorder *recorder = recorder_open(sim_io(sim), &settings, 1);
        recorder_next(recorder, &snapshot);
        struct byte_buffer file = recorder_finish(recorder);
        size_t length = ZSTD_decompress(text, SEED_ROOM, file.items, file.count);
        if (ZSTD_isError(length))
            fuzz_fail("cannot unpack a seed");
        fuzz_keep_seed(text, length);
        if (!i)
            fuzz_keep_seed(file.items, file.count);
        snapshot_release(&snapshot);
        recorder_close(recorder);
        sim_destroy(sim);
        free(file.items);
    }
    free(text);
}
