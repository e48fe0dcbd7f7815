/* Reads a network interface's priority flow control (PFC) and DSCP map by DCB netlink. */
#include "backend/host/ethernet.h"
#include "backend/netlink/netlink.h"

#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <string.h>

static bool is_for_roce(const struct dcb_app *app)
{
    enum { ROCE_ETHERTYPE = 0x8915, ROCE_UDP_PORT = 4791 };
    return (app->selector == IEEE_8021QAZ_APP_SEL_ETHERTYPE && app->protocol == ROCE_ETHERTYPE) ||
           (app->selector == IEEE_8021QAZ_APP_SEL_DGRAM && app->protocol == ROCE_UDP_PORT);
}

static void take_app_table(struct flow_control *settings, const struct nlattr *table)
{
    struct dcb_app app;

    for (const struct nlattr *entry = NULL; (entry = attribute_next(table, entry));) {
        if (mnl_attr_get_type(entry) != DCB_ATTR_IEEE_APP || mnl_attr_get_payload_len(entry) < sizeof(app))
            continue;
        memcpy(&app, mnl_attr_get_payload(entry), sizeof(app));
        if (app.selector == IEEE_8021QAZ_APP_SEL_DSCP && app.priority < PRIORITIES && app.protocol < DSCP_VALUES)
            settings->dscp[app.priority] |= UINT64_C(1) << app.protocol;
        if (is_for_roce(&app) && app.priority < PRIORITIES) {
            settings->has_roce_priority = true;
            settings->roce_priority = app.priority;
        }
    }
}

static bool take_settings(void *context, size_t index, const struct nlmsghdr *message, int error)
{
    struct flow_control *settings = context;
    struct attributes reply, ieee;

    if (!message)
        return false;
    attributes_of_message(&reply, message, sizeof(struct dcbmsg));
    attributes_of_nest(&ieee, attribute_find(&reply, DCB_ATTR_IEEE));
    const struct nlattr *pfc = attribute_find(&ieee, DCB_ATTR_IEEE_PFC);
    if (pfc && mnl_attr_get_payload_len(pfc) > offsetof(struct ieee_pfc, pfc_en)) {
        settings->pfc_priorities = ((const uint8_t *)mnl_attr_get_payload(pfc))[offsetof(struct ieee_pfc, pfc_en)];
        settings->known = true;
    }
    take_app_table(settings, attribute_find(&ieee, DCB_ATTR_IEEE_APP_TABLE));
    return true;
}

struct flow_control dcb_read(struct backend *backend, const char *netdev)
{
    _Alignas(4) char buffer[128] = { 0 };
    struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
    struct flow_control settings = { 0 };

    request->nlmsg_type = RTM_GETDCB;
    request->nlmsg_flags = NLM_F_REQUEST;
    ((struct dcbmsg *)mnl_nlmsg_put_extra_header(request, sizeof(struct dcbmsg)))->cmd = DCB_CMD_IEEE_GET;
    if (mnl_attr_put_strz_check(request, sizeof(buffer), DCB_ATTR_IFNAME, netdev))
        netlink_exchange(backend->netlinks, NETLINK_ROUTE, buffer, request->nlmsg_len, take_settings, &settings);
    return settings;
}
