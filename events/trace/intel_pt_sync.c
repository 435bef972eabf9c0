#include "config.h"

#ifdef HAVE_LIBIPT
#include "events/trace/intel_pt_sync.h"

#include "src/base/clock.h"

#define PSB_BYTES "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

void pt_sync_init(struct pt_sync *sync, const struct pt_config *config, bool needs_times, struct trace_stats *stats)
{
	*sync = (struct pt_sync){ .config = config,
		                  .stats = stats,
		                  .needs_times = needs_times,
		                  .packets = or_out_of_memory(pt_pkt_alloc_decoder(config)),
		                  .mode = { .leaf = pt_mol_exec, .bits.exec.csl = 1 } };
	pt_pkt_sync_set(sync->packets, PT_HEADROOM);
}

void pt_sync_deinit(struct pt_sync *sync)
{
	pt_pkt_free_decoder(sync->packets);
}

/* Writes the packets so that they end at the offset `end`, and returns where they start. */
static uint64_t write_before(const struct pt_sync *sync, uint64_t end, const struct pt_packet *packets, size_t count)
{
	uint8_t bytes[PT_HEADROOM];
	const struct pt_config config = { .size = sizeof(config), .begin = bytes, .end = bytes + sizeof(bytes) };
	struct pt_encoder *const encoder = or_out_of_memory(pt_alloc_encoder(&config));
	uint64_t size = 0;

	for (size_t i = 0; i < count; i++)
		pt_enc_next(encoder, &packets[i]);
	pt_enc_get_offset(encoder, &size);
	pt_free_encoder(encoder);
	memcpy(sync->config->begin + end - size, bytes, (size_t)size);
	return end - size;
}

/* A packet may have only the low bytes of its address. Returns whether the address is known. */
static bool update_ip(struct pt_sync *sync, const struct pt_packet_ip *packet)
{
	const uint64_t sign = UINT64_C(1) << 47;
	const uint64_t kept = packet->ipc == pt_ipc_update_16   ? UINT64_MAX << 16
	                      : packet->ipc == pt_ipc_update_32 ? UINT64_MAX << 32
	                      : packet->ipc == pt_ipc_update_48 ? UINT64_MAX << 48
	                                                        : 0;

	if (packet->ipc == pt_ipc_suppressed)
		return false;
	sync->last_ip =
		packet->ipc == pt_ipc_sext_48 ? (packet->ip ^ sign) - sign : (sync->last_ip & kept) | packet->ip;
	sync->has_last_ip |= !kept;
	return sync->has_last_ip;
}

static bool is_of_flow(enum pt_packet_type type)
{
	return type == ppt_tip || type == ppt_tip_pge || type == ppt_tip_pgd || type == ppt_fup || type == ppt_tnt_8 ||
	       type == ppt_tnt_64;
}

/* Returns whether the trace goes on at `last_ip` after this packet. */
static bool follow(struct pt_sync *sync, const struct pt_packet *packet)
{
	const bool resumes = packet->type == ppt_fup && sync->follows_overflow;

	if (packet->type == ppt_mode && packet->payload.mode.leaf == pt_mol_exec)
		sync->mode = packet->payload.mode;
	if (packet->type == ppt_psb || packet->type == ppt_ovf) {
		sync->last_ip = 0;
		sync->has_last_ip = packet->type == ppt_psb;
		sync->follows_overflow = packet->type == ppt_ovf;
	}
	if (!is_of_flow(packet->type))
		return false;
	sync->follows_overflow = false;
	return packet->type != ppt_tnt_8 && packet->type != ppt_tnt_64 && update_ip(sync, &packet->payload.ip) &&
	       (packet->type == ppt_tip || packet->type == ppt_tip_pge || resumes);
}

/* Returns false if no PSB follows. */
static bool skip_damage(struct pt_sync *sync, uint64_t at)
{
	const uint8_t *const rest = sync->config->begin + at + 1;
	const uint8_t *const psb = memmem(rest, (size_t)(sync->config->end - rest), PSB_BYTES, strlen(PSB_BYTES));

	return psb && pt_pkt_sync_set(sync->packets, (uint64_t)(psb - sync->config->begin)) == 0;
}

static uint64_t start_at_target(const struct pt_sync *sync, uint64_t end)
{
	const struct pt_packet packets[] = { { .type = ppt_psb },
		                             { .type = ppt_psbend },
		                             { .type = ppt_mode, .payload.mode = sync->mode },
		                             { .type = ppt_tip_pge, .payload.ip = { pt_ipc_full, sync->last_ip } } };

	return write_before(sync, end, packets, ARRAY_SIZE(packets));
}

bool pt_sync_next(struct pt_sync *sync, uint64_t from, uint64_t *start)
{
	static const struct pt_packet header[] = { { .type = ppt_psb }, { .type = ppt_psbend } };
	const uint64_t size = (uint64_t)(sync->config->end - sync->config->begin);
	bool is_clean = !sync->has_started, is_found = false; /* clean: nothing has been passed over */
	struct pt_packet packet;
	uint64_t at = 0;

	while (!is_found && pt_pkt_get_offset(sync->packets, &at) == 0 && at < size) {
		if (pt_pkt_next(sync->packets, &packet, sizeof(packet)) < 0) {
			is_clean = false;
			if (!skip_damage(sync, at))
				break;
			continue;
		}

		const bool has_target = follow(sync, &packet);
		if (at < from)
			continue;
		sync->stats->overflows += packet.type == ppt_ovf;
		is_found = packet.type == ppt_psb || (has_target && (is_clean || !sync->needs_times));
		is_clean &= !is_of_flow(packet.type) || (is_found && packet.type == ppt_tip_pge);
		if (is_found)
			*start = packet.type == ppt_psb ? at
			         : is_clean             ? write_before(sync, PT_HEADROOM, header, ARRAY_SIZE(header))
			                                : start_at_target(sync, at + packet.size);
	}
	sync->stats->errors += !sync->has_started && !is_clean;
	sync->stats->undecoded_bytes += is_clean ? 0 : minus_or_zero(is_found ? at : size, from);
	sync->has_started = true;
	return is_found;
}
#endif
