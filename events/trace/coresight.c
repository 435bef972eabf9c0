#include "events/trace/coresight.h"

#include "config.h"

#ifdef HAVE_OPENCSD
#include <dlfcn.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <pthread.h>

enum {
	FRAME_BYTES = 16,
	TRACE_IDS = 0x70, /* those from here on, and 0, are of no CPU */
	RAW_TRACE_ID = 0x10,
	MAX_TREES = 8,
	NO_THREAD = -1
};

#define FUNCTIONS(X)                                                                                                   \
	X(create_dcd_tree);                                                                                            \
	X(destroy_dcd_tree);                                                                                           \
	X(dt_create_decoder);                                                                                          \
	X(dt_set_gen_elem_outfn);                                                                                      \
	X(dt_add_callback_trcid_mem_acc);                                                                              \
	X(dt_process_data)

/* The state of one CPU's trace. Frames may have those of several. */
struct source {
	int32_t tid;
	uint64_t branch; /* the address of a taken branch whose target is yet to come, or 0 */
	bool lacks_code;
};

static struct {
#define X(name) __typeof__(ocsd_##name) *name
	FUNCTIONS(X);
#undef X
	bool is_loaded;
} opencsd;

struct flow {
	struct trace_sink *sink;
	const struct trace_record *piece;
	bool has_tid_in_vmid, is_cpu_wide;
	int32_t tid; /* as the sink has it */
	struct source sources[TRACE_IDS];
};

/* A decode tree, which has a decoder for each trace id. */
struct tree {
	dcd_tree_handle_t handle;
	struct etm_unit unit;
	bool is_raw, has_id[TRACE_IDS];
	struct flow *flow;
};

#if IS_SANITIZED
/* OpenCSD, which alone uses the C++ library, leaks a little of each tree, whether or not that is destroyed. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libopencsd\nleak:libstdc++";
}

const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}
#endif

/* OpenCSD is loaded only when needed, because it pulls in the C++ library. */
static void load_opencsd(void)
{
	void *const library = dlopen("libopencsd_c_api.so.1", RTLD_NOW | RTLD_NODELETE);
	bool ok = library;

#define X(name) ok = ok && (opencsd.name = (__typeof__(opencsd.name))dlsym(library, "ocsd_" #name))
	FUNCTIONS(X);
#undef X
	opencsd.is_loaded = ok;
}

const char *coresight_missing(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_opencsd);
	return opencsd.is_loaded ? NULL : "OpenCSD (libopencsd1) is not installed";
}

/* The library hands its context back as a pointer to const. */
static struct flow *flow_of(const void *context)
{
	return *(struct flow *const *)context;
}

static struct source *enter(struct flow *flow, uint8_t id)
{
	struct source *const source = &flow->sources[id % TRACE_IDS];

	if (source->tid != flow->tid)
		flow->sink->set_thread(flow->sink, flow->tid = source->tid);
	return source;
}

static uint32_t read_code(const void *context, const ocsd_vaddr_t address, UNUSED const ocsd_mem_space_acc_t space,
                          const uint8_t id, const uint32_t size, uint8_t *bytes)
{
	struct flow *const flow = flow_of(context);

	enter(flow, id);
	return (uint32_t)flow->sink->read_code(flow->sink, address, bytes, size);
}

/* Notes where the last instruction has led. That is 0 if it is unknown. */
static void arrive(const struct flow *flow, struct source *source, uint64_t address)
{
	if (source->branch)
		flow->sink->add_branch(flow->sink, source->branch, address);
	source->branch = 0;
}

/* An instruction of Thumb has four bytes if its first five bits are 0b11101 or more. */
static uint64_t size_of_instruction(const struct flow *flow, ocsd_isa isa, uint64_t address)
{
	uint8_t bytes[2] = { 0 };

	if (isa != ocsd_isa_thumb2)
		return 4;
	flow->sink->read_code(flow->sink, address, bytes, sizeof(bytes));
	return bytes[1] >> 3 >= 0x1d ? 4 : 2;
}

static void take_range(const struct flow *flow, struct source *source, const ocsd_generic_trace_elem *range)
{
	uint64_t address = range->st_addr;

	arrive(flow, source, address);
	for (uint32_t i = 0; i < range->num_instr_range; i++, address += size_of_instruction(flow, range->isa, address))
		flow->sink->add_instruction(flow->sink, address);
	if (range->last_instr_exec &&
	    (range->last_i_type == OCSD_INSTR_BR || range->last_i_type == OCSD_INSTR_BR_INDIRECT))
		source->branch = range->en_addr - range->last_instr_sz;
	source->lacks_code = false;
}

static void take_context(const struct flow *flow, struct source *source, const ocsd_pe_context *context)
{
	const bool is_known = flow->has_tid_in_vmid ? context->vmid_valid : context->ctxt_id_valid;
	const int32_t tid = (int32_t)(flow->has_tid_in_vmid ? context->vmid : context->context_id);

	/* Without CONFIG_PID_IN_CONTEXTIDR, every context has the id of the idle task. */
	if (is_known && tid != source->tid && (tid || flow->is_cpu_wide)) {
		arrive(flow, source, 0);
		source->tid = tid;
	}
}

static ocsd_datapath_resp_t take_element(const void *context, UNUSED const ocsd_trc_index_t index, const uint8_t id,
                                         const ocsd_generic_trace_elem *element)
{
	struct flow *const flow = flow_of(context);
	struct source *const source = enter(flow, id);
	struct trace_stats *const stats = &flow->sink->stats;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(flow, source, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(flow, source, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		arrive(flow, source, element->excep_ret_addr ? element->en_addr : 0);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		arrive(flow, source, element->st_addr);
		stats->missing_code += !source->lacks_code;
		source->lacks_code = true;
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		stats->overflows += element->unsync_eot_info == UNSYNC_OVERFLOW;
		stats->errors += element->unsync_eot_info == UNSYNC_BAD_PACKET;
		arrive(flow, source, 0);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		stats->errors++;
		arrive(flow, source, 0);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		arrive(flow, source, 0);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

static bool add_decoder(dcd_tree_handle_t tree, const struct etm_unit *unit, uint8_t id)
{
	const ocsd_ete_cfg ete = { unit->idr0,    unit->idr1, unit->idr2, unit->idr8,     unit->devarch,
		                   unit->configr, id,         ARCH_AA64,  profile_CortexA };
	const ocsd_etmv4_cfg etm = { .reg_idr0 = unit->idr0,
		                     .reg_idr1 = unit->idr1,
		                     .reg_idr2 = unit->idr2,
		                     .reg_idr8 = unit->idr8,
		                     .reg_configr = unit->configr,
		                     .reg_traceidr = id,
		                     .arch_ver = (unit->idr1 >> 4 & 0xf) >= 4 ? ARCH_AA64 : ARCH_V8,
		                     .core_prof = profile_CortexA };

	return opencsd.dt_create_decoder(tree, unit->devarch ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
	                                 OCSD_CREATE_FLG_FULL_DECODER, unit->devarch ? (const void *)&ete : &etm,
	                                 &id) == OCSD_OK;
}

/* Returns whether the piece has any that are new. The kernel hands out trace ids as it goes, so they are taken from the
 * frames: an even byte with its low bit set has one. */
static bool add_ids(struct tree *tree, const struct trace_record *piece)
{
	bool has_new = !tree->has_id[RAW_TRACE_ID];

	tree->has_id[RAW_TRACE_ID] = true;
	for (size_t i = 0; !piece->is_raw && i < piece->size; i += 2) {
		const size_t id = piece->bytes[i] >> 1;

		if (piece->bytes[i] & 1 && id && id < TRACE_IDS && !tree->has_id[id])
			has_new = tree->has_id[id] = true;
	}
	return has_new;
}

static void destroy_handle(struct tree *tree)
{
	if (tree->handle)
		opencsd.destroy_dcd_tree(tree->handle);
	tree->handle = NULL;
}

/* The CPUs that share a buffer are taken to be configured alike. */
static void create_handle(struct tree *tree)
{
	tree->handle =
		opencsd.create_dcd_tree(tree->is_raw ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
	                                tree->is_raw ? 0 : OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);

	bool ok = tree->handle;
	for (uint8_t id = 1; ok && id < TRACE_IDS; id++)
		ok = !tree->has_id[id] || add_decoder(tree->handle, &tree->unit, id);
	if (!ok || opencsd.dt_set_gen_elem_outfn(tree->handle, take_element, &tree->flow) != OCSD_OK ||
	    opencsd.dt_add_callback_trcid_mem_acc(tree->handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code,
	                                          &tree->flow) != OCSD_OK)
		destroy_handle(tree);
}

/* Trees are kept for later pieces, because OpenCSD 1.3 leaks a little of each one that is destroyed. */
static struct tree *tree_for(const struct flow *flow, struct etm_unit unit)
{
	static struct tree trees[MAX_TREES];
	static size_t next;
	struct tree *tree = trees;

	unit.cpu = 0;
	while (tree < trees + MAX_TREES &&
	       !(tree->handle && tree->is_raw == flow->piece->is_raw && memcmp(&tree->unit, &unit, sizeof(unit)) == 0))
		tree++;
	if (tree == trees + MAX_TREES) {
		tree = &trees[next++ % MAX_TREES];
		destroy_handle(tree);
		*tree = (struct tree){ .unit = unit, .is_raw = flow->piece->is_raw };
	}
	if (add_ids(tree, flow->piece)) {
		destroy_handle(tree);
		create_handle(tree);
	}
	return tree;
}

/* After an error, the decoders start again at the next synchronization packet. */
static void feed(struct flow *flow, dcd_tree_handle_t tree)
{
	const uint32_t unit = flow->piece->is_raw ? 1 : FRAME_BYTES, size = (uint32_t)flow->piece->size / unit * unit;
	uint32_t used = 0;

	for (uint32_t at = 0; at < size; at += MAX(roundup(used, unit), unit)) {
		if (!OCSD_DATA_RESP_IS_FATAL(
			    opencsd.dt_process_data(tree, OCSD_OP_DATA, at, size - at, flow->piece->bytes + at, &used)))
			continue;
		flow->sink->stats.errors++;
		opencsd.dt_process_data(tree, OCSD_OP_RESET, at, 0, NULL, NULL);
	}
	opencsd.dt_process_data(tree, OCSD_OP_EOT, size, 0, NULL, NULL);
	opencsd.dt_process_data(tree, OCSD_OP_RESET, size, 0, NULL, NULL);
}

static void decode(struct flow *flow, const struct etm_unit *unit)
{
	struct tree *const tree = tree_for(flow, *unit);

	tree->flow = flow;
	if (tree->handle)
		feed(flow, tree->handle);
	else
		flow->sink->stats.undecoded_bytes += flow->piece->size;
	tree->flow = NULL;
}

void coresight_decode(const struct trace_config *config, const struct trace_record *piece, struct trace_sink *sink)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* the library keeps its trees in globals */
	const struct etm_unit *unit = config->units.items;
	struct flow flow = { .sink = sink,
		             .piece = piece,
		             .tid = config->is_cpu_wide ? NO_THREAD : piece->tid,
		             .is_cpu_wide = config->is_cpu_wide };

	vector_for_each(own, &config->units)
		unit = own->cpu == piece->cpu ? own : unit;
	if (!config->units.count || coresight_missing()) {
		sink->stats.undecoded_bytes += piece->size;
		return;
	}
	flow.has_tid_in_vmid = unit->configr & ETM_CONFIGR_VMID_IS_CONTEXT_ID;
	for (size_t id = 0; id < TRACE_IDS; id++)
		flow.sources[id].tid = flow.tid;
	pthread_mutex_lock(&mutex);
	decode(&flow, unit);
	pthread_mutex_unlock(&mutex);
}
#else
const char *coresight_missing(void)
{
	return "ptop was built without OpenCSD";
}

void coresight_decode(UNUSED const struct trace_config *config, const struct trace_record *piece,
                      struct trace_sink *sink)
{
	sink->stats.undecoded_bytes += piece->size;
}
#endif
