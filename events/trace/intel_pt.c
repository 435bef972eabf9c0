#include "events/trace/intel_pt.h"

#include "config.h"

#ifdef HAVE_LIBIPT
#include "events/record/data_src.h"
#include "events/trace/intel_pt_sync.h"

/* So many instructions without a packet are an endless loop, which only a trace that does not match its code leads to.
 */
#define MAX_WITHOUT_PACKET (UINT64_C(1) << 20)

struct flow {
	const struct intel_pt_config *config;
	struct trace_sink *sink;
	struct pt_insn_decoder *decoder;
	struct pt_insn last; /* the instruction before; of the class ptic_other if that is unknown */
	uint64_t instructions;
};

const char *intel_pt_missing(void)
{
	return NULL;
}

static int read_code(uint8_t *bytes, size_t size, UNUSED const struct pt_asid *asid, uint64_t address, void *context)
{
	struct trace_sink *const sink = context;
	const size_t length = sink->read_code(sink, address, bytes, size);

	return length ? (int)length : -pte_nomap;
}

static void set_time(const struct flow *flow, uint64_t tsc)
{
	const struct intel_pt_config *const config = flow->config;
	const uint64_t low = tsc & ((UINT64_C(1) << config->time_shift) - 1);

	flow->sink->set_time(flow->sink, config->time_zero + (tsc >> config->time_shift) * config->time_mult +
	                                         (low * config->time_mult >> config->time_shift));
}

/* Notes where the last instruction has led. That is 0 if it is unknown. */
static void arrive(struct flow *flow, uint64_t address)
{
	const struct pt_insn *const last = &flow->last;

	if (last->iclass == ptic_cond_jump ? address && address != last->ip + last->size
	                                   : last->iclass >= ptic_call && last->iclass <= ptic_far_jump)
		flow->sink->add_branch(flow->sink, last->ip, address);
	flow->last.iclass = ptic_other;
}

/* An interrupt is no branch of the code. */
static int take_event(struct flow *flow)
{
	struct pt_event event;
	const int status = pt_insn_event(flow->decoder, &event, sizeof(event));

	if (status < 0)
		return status;
	if (event.type == ptev_disabled)
		arrive(flow, event.ip_suppressed ? 0 : event.variant.disabled.ip);
	else if (event.type == ptev_async_disabled)
		arrive(flow, event.variant.async_disabled.at);
	else if (event.type == ptev_async_branch)
		arrive(flow, event.variant.async_branch.from);
	else if (event.type == ptev_overflow)
		arrive(flow, 0);
	flow->sink->stats.overflows += event.type == ptev_overflow;
	if ((event.type == ptev_enabled || event.type == ptev_overflow) && event.has_tsc && flow->config->has_times)
		set_time(flow, event.tsc);
	return status;
}

static int take_instruction(struct flow *flow)
{
	struct pt_insn instruction = { 0 };
	const int status = pt_insn_next(flow->decoder, &instruction, sizeof(instruction));
	uint64_t tsc;

	arrive(flow, instruction.iclass != ptic_error || status == -pte_nomap ? instruction.ip : 0);
	if (instruction.iclass == ptic_error)
		return status;
	flow->sink->add_instruction(flow->sink, instruction.ip);
	flow->last = instruction;
	flow->instructions++;
	if (flow->config->has_times && address_is_kernel(instruction.ip) &&
	    pt_insn_time(flow->decoder, &tsc, NULL, NULL) == 0)
		set_time(flow, tsc);
	return status;
}

/* Decodes from a PSB on. Returns the error that has ended that, which is pte_eos at the end of the piece. */
static int follow(struct flow *flow, uint64_t start)
{
	int status = pt_insn_sync_set(flow->decoder, start);
	uint64_t offset = 0, earlier_offset = 0, tsc;

	if (flow->config->has_times && status >= 0 && pt_insn_time(flow->decoder, &tsc, NULL, NULL) == 0)
		set_time(flow, tsc);
	for (uint64_t step = 1; status >= 0; step++) {
		status = status & pts_event_pending ? take_event(flow)
		         : status & pts_eos         ? -pte_eos
		                                    : take_instruction(flow);
		if (step % MAX_WITHOUT_PACKET)
			continue;
		pt_insn_get_offset(flow->decoder, &offset);
		status = offset == earlier_offset ? -pte_noip : status;
		earlier_offset = offset;
	}
	arrive(flow, 0);
	return -status;
}

static struct pt_config configure(const struct intel_pt_config *own, uint8_t *buffer, size_t size)
{
	struct pt_config config = { .size = sizeof(config),
		                    .cpu = { own->family ? pcv_intel : pcv_unknown, (uint16_t)own->family,
		                             (uint8_t)own->model, (uint8_t)own->stepping },
		                    .cpuid_0x15_eax = own->tsc_per_ctc_denominator,
		                    .cpuid_0x15_ebx = own->tsc_per_ctc_numerator,
		                    .mtc_freq = own->mtc_period,
		                    .nom_freq = own->nominal_ratio };

	config.begin = buffer;
	config.end = buffer + size;
	pt_cpu_errata(&config.errata, &config.cpu);
	return config;
}

/* Several failures with no instruction between them count as one. */
void intel_pt_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink)
{
	AUTO_FREE uint8_t *buffer = ecalloc(PT_HEADROOM + piece->size, 1);
	const struct pt_config library_config = configure(&config->pt, buffer, PT_HEADROOM + piece->size);
	struct flow flow = { &config->pt, sink, or_out_of_memory(pt_insn_alloc_decoder(&library_config)),
		             .last.iclass = ptic_other };
	uint64_t failed_after = UINT64_MAX, from = PT_HEADROOM, start;
	struct pt_sync sync;

	memcpy(buffer + PT_HEADROOM, piece->bytes, piece->size);
	pt_image_set_callback(pt_insn_get_image(flow.decoder), read_code, sink);
	pt_sync_init(&sync, &library_config, config->is_cpu_wide, &sink->stats);
	for (int error; pt_sync_next(&sync, from, &start) && (error = follow(&flow, start)) != pte_eos;) {
		if (failed_after != flow.instructions)
			++*(error == pte_nomap ? &sink->stats.missing_code : &sink->stats.errors);
		failed_after = flow.instructions;
		pt_insn_get_offset(flow.decoder, &from);
	}
	pt_sync_deinit(&sync);
	pt_insn_free_decoder(flow.decoder);
}
#else
const char *intel_pt_missing(void)
{
	return "ptop was built without libipt";
}

void intel_pt_decode(UNUSED const struct trace_config *config, const struct trace_record *piece,
                     struct trace_sink *sink)
{
	sink->stats.undecoded_bytes += piece->size;
}
#endif
