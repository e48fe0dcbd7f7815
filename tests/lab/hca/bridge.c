/*
 * The cable and firmware of one lab_hca adapter: a client of ibsim. The adapter lasts as long as this process.
 * usage: bridge DEVICE NODE [TRACE [KEYS]]    as hca-lab describes them. ibsim checks no key, so this does, given a
 * TRACE.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad_types.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "wire.h"

enum { PERMISSIVE = 0xffff, RESPONSE = 0x80, HOP_POINTER = 6, HOP_COUNT = 7, SMP_DATA = 64 };
enum { PORT_INFO_SMP = 0x15, PKEY_TABLE = 0x16, PKEYS = 32, FULL_MEMBER = 0x8000, DEFAULT_PKEY = 0x7fff };
enum { PORT_INFO_RECORD = 0x12, RMPP_FLAGS = 26, PROTECT_BITS = 56 + 4 + 34 };
enum { ATTACH = 1, DETACH = 2, PORT_INFO = 8, SET_IS_SM = 9 };
/* ibsim keeps its client's number in a transaction id's top 16 bits, which the kernel leaves 0. */
#define OUR_BITS 0xffffffffffffULL
#define LOCAL_TID OUR_BITS
#define PKEYS_TID (OUR_BITS - 1)
#define READABLE_M_KEY 0x5ec2e75ec2e70002ULL

struct packet {
    uint32_t to_lid, from_lid, to_qp, from_qp, status;
    uint64_t size;
    union {
        struct umad_hdr head;
        uint8_t mad[256];
    };
};
struct control {
    uint32_t magic, client, verb, size;
    uint8_t body[64];
};

static int adapter, fabric, control;
static uint32_t our_id;
static uint16_t our_lid;
static FILE *trace;
static const char *keys = "";
static struct pkeys {
    int known;
    uint16_t table[PKEYS];
} pkeys[PERMISSIVE + 1], *pkeys_awaited;
static volatile sig_atomic_t stopping;

static void stop(int number)
{
    stopping = number;
}

static void join(int (*how)(int, const struct sockaddr *, socklen_t), int fd, const char *role, long number)
{
    struct sockaddr_un name = { .sun_family = AF_UNIX };
    int size = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, number < 0 ? "%s:%s" : "%s:%s%ld",
                        getenv("IBSIM_SOCKNAME"), role, number);
    if (how(fd, (struct sockaddr *)&name, sizeof(name.sun_family) + size + 2) < 0)
        err(125, "cannot reach ibsim");
}

static struct control ask(struct control question)
{
    question.magic = 0xdeadbeef, question.client = our_id, question.size = sizeof(question.body);
    if (write(control, &question, sizeof(question)) < 0 || read(control, &question, sizeof(question)) < 0 ||
        !question.verb)
        errx(125, "ibsim refused: it takes 10 clients, each on a node that it knows");
    return question;
}

static void attach(const char *node)
{
    struct control hello = { .verb = ATTACH };
    uint32_t pid = getpid();

    control = socket(AF_UNIX, SOCK_DGRAM, 0);
    fabric = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    join(bind, control, "ctl", pid);
    join(bind, fabric, "in", pid);
    join(connect, control, "ctl", -1);
    memcpy(hello.body, &pid, sizeof(pid));
    snprintf((char *)hello.body + 12, 32, "%s", node);
    memcpy(&our_id, ask(hello).body, sizeof(our_id));
    join(connect, fabric, "out", our_id);
}

static void tell_adapter(const struct wire_message *message)
{
    if (write(adapter, message, sizeof(*message)) < 0)
        err(125, "/dev/lab_hca");
}

static void take_packets(void)
{
    struct packet packet;

    while (read(fabric, &packet, sizeof(packet)) == sizeof(packet)) {
        struct wire_message message = { .qp = be32toh(packet.to_qp), .lid = be16toh(packet.from_lid) };
        int response = packet.head.method & RESPONSE;

        if ((be64toh(packet.head.tid) & OUR_BITS) == PKEYS_TID) {
            for (int i = 0; i < PKEYS; i++)
                pkeys_awaited->table[i] = packet.mad[SMP_DATA + 2 * i] << 8 | packet.mad[SMP_DATA + 2 * i + 1];
            pkeys_awaited->known = !packet.status, pkeys_awaited = NULL;
            continue;
        }
        for (int i = PKEYS; i--;)
            if (message.qp && (pkeys[our_lid].table[i] & DEFAULT_PKEY) == DEFAULT_PKEY)
                message.pkey_index = i;
        if ((be64toh(packet.head.tid) & OUR_BITS) == LOCAL_TID)
            message.kind = WIRE_LOCAL, message.lid = !packet.status;
        else if (packet.status)
            continue; /* ibsim reports a loss at once; the kernel has to time it out */
        /* ibsim forgets the protection level, so put level 2 into the first PortInfoRecord of an answer. */
        if (strstr(keys, "mkey") && response && packet.head.mgmt_class == UMAD_CLASS_SUBN_ADM &&
            packet.head.attr_id == htobe16(PORT_INFO_RECORD) &&
            (!(packet.mad[RMPP_FLAGS] & 1) || packet.mad[RMPP_FLAGS] & 2))
            packet.mad[PROTECT_BITS] |= 0x80;
        /* It forgets the M_Key too, which anyone may read at level 0. */
        if (strstr(keys, "readable") && response && !message.qp && packet.head.attr_id == htobe16(PORT_INFO_SMP))
            memcpy(&packet.mad[SMP_DATA], &(uint64_t){ htobe64(READABLE_M_KEY) }, sizeof(uint64_t));
        if (response)
            packet.head.tid &= htobe64(OUR_BITS);
        /* ibsim routes without moving the hop pointer, which the kernel checks. */
        if (packet.head.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
            packet.mad[HOP_POINTER] = response ? 1 : packet.mad[HOP_COUNT];
        memcpy(message.mad, packet.mad, sizeof(message.mad));
        tell_adapter(&message);
    }
}

/* ibsim spins while our socket is full, so never wait for it without reading. */
static void put(const struct packet *packet)
{
    while (write(fabric, packet, sizeof(*packet)) < 0 && errno == EAGAIN) {
        poll(&(struct pollfd){ fabric, POLLIN | POLLOUT, 0 }, 1, 100);
        take_packets();
    }
}

/* The table that the subnet manager gave that port; all zeros if it cannot be reached. */
static const uint16_t *pkeys_at(uint16_t lid)
{
    if (!pkeys[lid].known) {
        pkeys_awaited = &pkeys[lid];
        put(&(struct packet){ .to_lid = htobe16(lid),
                              .size = htobe64(256),
                              .head = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_GET, .tid = htobe64(PKEYS_TID),
                                        .attr_id = htobe16(PKEY_TABLE) } });
        while (pkeys_awaited && poll(&(struct pollfd){ fabric, POLLIN, 0 }, 1, -1) > 0)
            take_packets();
    }
    return pkeys[lid].table;
}

static const char *verdict(const struct wire_message *message, const struct umad_hdr *head)
{
    if (head->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE || head->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
        return strstr(keys, "mkey") ? "bad-mkey" : "ok";
    uint16_t ours = pkeys_at(our_lid)[message->pkey_index % PKEYS];
    const uint16_t *theirs = pkeys_at(message->lid);
    int shared = !pkeys[message->lid].known || message->lid == our_lid;

    for (int i = 0; i < PKEYS; i++)
        shared |= ours & DEFAULT_PKEY && !((ours ^ theirs[i]) & DEFAULT_PKEY) && (ours | theirs[i]) & FULL_MEMBER;
    if (!shared)
        return "bad-pkey";
    if (strstr(keys, "saetm") && head->mgmt_class == UMAD_CLASS_SUBN_ADM &&
        head->attr_id != htobe16(UMAD_ATTR_CLASS_PORT_INFO))
        return "sa-untrusted";
    return "ok";
}

static void send_packet(const struct wire_message *message)
{
    struct packet packet = { .size = htobe64(sizeof(packet.mad)) };
    int local = message->kind == WIRE_LOCAL;
    uint16_t lid = local ? our_lid : message->lid;

    memcpy(packet.mad, message->mad, sizeof(packet.mad));
    int class = packet.head.mgmt_class, directed = class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
    if (trace && (!local || message->needs_key)) {
        const char *word = verdict(message, &packet.head);
        fprintf(trace, "%#x %#x %#x %u %s\n", class, packet.head.method, be16toh(packet.head.attr_id), lid, word);
        if (strcmp(word, "ok") != 0) {
            if (local)
                tell_adapter(&(struct wire_message){ .kind = WIRE_LOCAL });
            return;
        }
    }
    if (local)
        packet.head.tid = htobe64(LOCAL_TID);
    if (directed)
        packet.mad[HOP_POINTER] = 0, lid = packet.from_lid = PERMISSIVE;
    packet.to_lid = htobe16(lid);
    packet.to_qp = packet.from_qp = htobe32(!directed && class != UMAD_CLASS_SUBN_LID_ROUTED);
    put(&packet);
}

static void watch_port(void)
{
    static uint8_t known[5];
    struct control port = ask((struct control){ .verb = PORT_INFO });
    uint8_t now[5] = { port.body[32] & 15, port.body[16], port.body[17], port.body[18], port.body[19] };

    our_lid = now[1] << 8 | now[2];
    if (memcmp(known, now, sizeof(now)) != 0) {
        memset(pkeys, 0, sizeof(pkeys));
        tell_adapter(&(struct wire_message){ .kind = WIRE_CHANGE, .mad = { now[0] } });
    }
    memcpy(known, now, sizeof(now));
}

int main(int argc, char **argv)
{
    struct wire_message message = { .kind = WIRE_PLUG };

    if (argc < 3 || !getenv("IBSIM_SOCKNAME"))
        errx(125, "usage: bridge DEVICE NODE [TRACE [KEYS]], with IBSIM_SOCKNAME set");
    if ((adapter = open("/dev/lab_hca", O_RDWR)) < 0)
        err(125, "/dev/lab_hca");
    if (argc > 3 && (trace = fopen(argv[3], "a")))
        setlinebuf(trace);
    keys = argc > 4 ? argv[4] : keys;
    signal(SIGTERM, stop);
    attach(argv[2]);
    watch_port();
    snprintf((char *)message.mad, 64, "%s", argv[1]);
    tell_adapter(&message);
    for (time_t watched = 0; !stopping;) {
        int idle = !poll((struct pollfd[]){ { adapter, POLLIN, 0 }, { fabric, POLLIN, 0 } }, 2, 200);
        take_packets();
        if (idle || watched != time(NULL))
            watch_port(), watched = time(NULL);
        while (read(adapter, &message, sizeof(message)) > 0)
            if (message.kind == WIRE_IS_SM)
                ask((struct control){ .verb = SET_IS_SM, .body = { message.mad[0] } });
            else
                send_packet(&message);
    }
    ask((struct control){ .verb = DETACH });
}
