/* Fuzzes the decoder of mlx5's raw QP context, and the parsers of a peer's address and description. */
#include "backend/host/qp_context.h"
#include "backend/host/peer_names.h"
#include "fuzz.h"

#include <string.h>

enum { QPN = 0x1234, REMOTE_QPN = 0x56 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qp_row qp = { .id = QPN, .type = QP_RC, .state = QP_RTS };
    char text[OWNED_TEXT_SIZE];
    struct qp_path path;

    ROW_SET(&qp, remote_qpn, REMOTE_QPN);
    for (int is_ethernet = 0; is_ethernet < 2; is_ethernet++)
        if (qp_context_decode(data, size, &qp, is_ethernet, &path) &&
            (path.mtu_bytes < 256 || path.mtu_bytes > 4096 || (!path.lid && !path.has_gid)))
            fuzz_fail("a context was accepted with the MTU %u and the LID %u", path.mtu_bytes, path.lid);
    /* Names are interned for good, so only short inputs are tried as text. */
    if (size && size < sizeof(text)) {
        text_clean(text, sizeof(text), (const char *)data, size);
        address_of_endpoint(text);
        peer_name_from_description(&qp, text);
    }
    return 0;
}

void fuzz_make_seeds(void)
{
    enum { CONTEXT = 76, END = 324 };
    static const uint8_t answer[END + 4] = {
        [1] = 4,
        0xff,
        0xfe,
        [17] = 5,
        0xff,
        0xfa,
        0x10,
        0x21,
        [37] = 72,
        0x10,
        0x21,
        [46] = QPN >> 8,
        QPN & 0xff,
        [CONTEXT + 8] = 4 << 5,
        [CONTEXT + 23] = REMOTE_QPN,
        [CONTEXT + 31] = 2,
        [CONTEXT + 55] = 7,
        [END + 1] = 1,
        0xff,
        0xfb,
    };
    static const char *const texts[] = { "192.0.2.1:7174", "[fe80::1]:4420", "gpu-017 mlx5_0" };

    fuzz_keep_seed(answer, sizeof(answer));
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        fuzz_keep_seed(texts[i], strlen(texts[i]));
}
