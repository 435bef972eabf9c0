/* The names, codes and formulas are those of Intel, AMD and Arm, as Linux 6.12 has them in tools/perf/pmu-events. */
#include "events/topdown_models.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define SLOTS_OF_CYCLES "{width} * {cycles}"
#define UNACCOUNTED_SLOTS "{topdown-slots} - {retiring} - {frontend-bound} - {backend-bound}"

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the formulas are joined from parts */

/* Skylake and Ice Lake divide two categories in the ratio of other events. */
#define INTEL_MISPREDICTS \
	"{bad-speculation} * {br_misp_retired.all_branches} / ({br_misp_retired.all_branches} + {machine_clears.count})"
#define INTEL_MEMORY \
	"{backend-bound} * ({cycle_activity.stalls_mem_any} + {exe_activity.bound_on_stores}) / " \
	"({cycle_activity.stalls_total} + {exe_activity.1_ports_util} + " \
	"{retiring} / {topdown-slots} * {exe_activity.2_ports_util} + {exe_activity.bound_on_stores})"
#define INTEL_RATIO_EVENTS \
	{ "br_misp_retired.all_branches", 0xc5, OF_RESTARTS }, \
	{ "machine_clears.count", 0x10401c3, OF_RESTARTS }, \
	{ "cycle_activity.stalls_mem_any", 0x140014a3, OF_CYCLES }, \
	{ "cycle_activity.stalls_total", 0x40004a3, OF_CYCLES }, \
	{ "exe_activity.1_ports_util", 0x2a6, OF_CYCLES }, \
	{ "exe_activity.2_ports_util", 0x4a6, OF_CYCLES }

static const struct topdown_event skylake_events[] = {
	{ "idq_uops_not_delivered.core", 0x19c, OF_SLOTS },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x400019c, OF_CYCLES },
	{ "uops_retired.retire_slots", 0x2c2, OF_SLOTS },
	{ "uops_issued.any", 0x10e, OF_SLOTS },
	{ "int_misc.recovery_cycles", 0x10d, OF_CYCLES },
	{ "exe_activity.bound_on_stores", 0x40a6, OF_CYCLES },
	{ "cpu_clk_unhalted.one_thread_active", 0x23c, OF_RESTARTS },
	{ "cpu_clk_unhalted.ref_xclk", 0x13c, OF_RESTARTS },
	INTEL_RATIO_EVENTS,
	{ NULL, 0, 0 },
};

#define SKYLAKE(slots) { "Skylake", 4, skylake_events, { \
	[TOPDOWN_SLOTS] = (slots), \
	[TOPDOWN_RETIRING] = "{uops_retired.retire_slots}", \
	[TOPDOWN_BAD_SPECULATION] = "{uops_issued.any} - {retiring} + {width} * {int_misc.recovery_cycles}", \
	[TOPDOWN_FRONTEND] = "{idq_uops_not_delivered.core}", \
	[TOPDOWN_BACKEND] = "{topdown-slots} - {frontend-bound} - {uops_issued.any} - {width} * {int_misc.recovery_cycles}", \
	[TOPDOWN_MISPREDICTS] = INTEL_MISPREDICTS, \
	[TOPDOWN_FETCH_LATENCY] = "{width} * {idq_uops_not_delivered.cycles_0_uops_deliv.core}", \
	[TOPDOWN_MEMORY] = INTEL_MEMORY, \
} }

static const struct topdown_model skylake = SKYLAKE(SLOTS_OF_CYCLES);

/* A thread has half of the slots, and all of them for the part of its time in which its sibling is idle. */
static const struct topdown_model skylake_with_smt =
	SKYLAKE("2 * {cycles} * (1 + {cpu_clk_unhalted.one_thread_active} / {cpu_clk_unhalted.ref_xclk})");

static const struct topdown_model ice_lake = { "Ice Lake", 5, (const struct topdown_event[]){
	{ "topdown.slots_p", 0x1a4, OF_SLOTS },
	{ "topdown.backend_bound_slots", 0x2a4, OF_SLOTS },
	{ "uops_retired.slots", 0x2c2, OF_SLOTS },
	{ "idq_uops_not_delivered.core", 0x19c, OF_SLOTS },
	{ "idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x500019c, OF_CYCLES },
	{ "int_misc.uop_dropping", 0x100d, OF_SLOTS },
	{ "int_misc.clears_count", 0x104010d, OF_RESTARTS },
	{ "exe_activity.bound_on_stores", 0x20040a6, OF_CYCLES },
	INTEL_RATIO_EVENTS,
	{ NULL, 0, 0 },
}, {
	[TOPDOWN_SLOTS] = "{topdown.slots_p}",
	[TOPDOWN_RETIRING] = "{uops_retired.slots}",
	[TOPDOWN_BAD_SPECULATION] = UNACCOUNTED_SLOTS,
	[TOPDOWN_FRONTEND] = "{idq_uops_not_delivered.core} - {int_misc.uop_dropping}",
	[TOPDOWN_BACKEND] = "{topdown.backend_bound_slots} + {width} * {int_misc.clears_count}",
	[TOPDOWN_MISPREDICTS] = INTEL_MISPREDICTS,
	[TOPDOWN_FETCH_LATENCY] = "{width} * {idq_uops_not_delivered.cycles_0_uops_deliv.core} - {int_misc.uop_dropping}",
	[TOPDOWN_MEMORY] = INTEL_MEMORY,
} };

static const struct topdown_model golden_cove = { "Golden Cove or Redwood Cove", 6, (const struct topdown_event[]){
	{ "topdown.slots_p", 0x1a4, OF_SLOTS },
	{ "topdown.backend_bound_slots", 0x2a4, OF_SLOTS },
	{ "topdown.br_mispredict_slots", 0x8a4, OF_SLOTS },
	{ "topdown.memory_bound_slots", 0x10a4, OF_SLOTS },
	{ "uops_retired.slots", 0x2c2, OF_SLOTS },
	{ "uops_retired.heavy", 0x1c2, OF_SLOTS },
	{ "idq_bubbles.core", 0x19c, OF_SLOTS },
	{ "idq_bubbles.cycles_0_uops_deliv.core", 0x600019c, OF_CYCLES },
	{ "int_misc.uop_dropping", 0x10ad, OF_SLOTS },
	{ NULL, 0, 0 },
}, {
	[TOPDOWN_SLOTS] = "{topdown.slots_p}",
	[TOPDOWN_RETIRING] = "{uops_retired.slots}",
	[TOPDOWN_BAD_SPECULATION] = UNACCOUNTED_SLOTS,
	[TOPDOWN_FRONTEND] = "{idq_bubbles.core} - {int_misc.uop_dropping}",
	[TOPDOWN_BACKEND] = "{topdown.backend_bound_slots}",
	[TOPDOWN_HEAVY] = "{uops_retired.heavy}",
	[TOPDOWN_MISPREDICTS] = "{topdown.br_mispredict_slots}",
	[TOPDOWN_FETCH_LATENCY] = "{width} * {idq_bubbles.cycles_0_uops_deliv.core} - {int_misc.uop_dropping}",
	[TOPDOWN_MEMORY] = "{topdown.memory_bound_slots}",
} };

static const struct topdown_model gracemont = { "Gracemont", 5, (const struct topdown_event[]){
	{ "topdown_retiring.all", 0xc2, OF_SLOTS },
	{ "topdown_fe_bound.all", 0x71, OF_SLOTS },
	{ "topdown_fe_bound.frontend_latency", 0x7271, OF_SLOTS },
	{ "topdown_be_bound.all", 0x74, OF_SLOTS },
	{ "topdown_bad_speculation.mispredict", 0x473, OF_SLOTS },
	{ NULL, 0, 0 },
}, {
	[TOPDOWN_SLOTS] = SLOTS_OF_CYCLES,
	[TOPDOWN_RETIRING] = "{topdown_retiring.all}",
	[TOPDOWN_BAD_SPECULATION] = UNACCOUNTED_SLOTS,
	[TOPDOWN_FRONTEND] = "{topdown_fe_bound.all}",
	[TOPDOWN_BACKEND] = "{topdown_be_bound.all}",
	[TOPDOWN_MISPREDICTS] = "{topdown_bad_speculation.mispredict}",
	[TOPDOWN_FETCH_LATENCY] = "{topdown_fe_bound.frontend_latency}",
} };

static const struct topdown_model crestmont = { "Crestmont", 6, (const struct topdown_event[]){
	{ "topdown_retiring.all_p", 0x72, OF_SLOTS },
	{ "topdown_fe_bound.all_p", 0x71, OF_SLOTS },
	{ "topdown_fe_bound.frontend_latency", 0x7271, OF_SLOTS },
	{ "topdown_be_bound.all_p", 0x74, OF_SLOTS },
	{ "topdown_bad_speculation.all_p", 0x73, OF_SLOTS },
	{ "topdown_bad_speculation.mispredict", 0x473, OF_SLOTS },
	{ NULL, 0, 0 },
}, {
	[TOPDOWN_SLOTS] = SLOTS_OF_CYCLES,
	[TOPDOWN_RETIRING] = "{topdown_retiring.all_p}",
	[TOPDOWN_BAD_SPECULATION] = "{topdown_bad_speculation.all_p}",
	[TOPDOWN_FRONTEND] = "{topdown_fe_bound.all_p}",
	[TOPDOWN_BACKEND] = "{topdown_be_bound.all_p}",
	[TOPDOWN_MISPREDICTS] = "{topdown_bad_speculation.mispredict}",
	[TOPDOWN_FETCH_LATENCY] = "{topdown_fe_bound.frontend_latency}",
} };

/* perf has no name for the cycles in which the front end delivers nothing: it gives their event a counter mask. */
#define ZEN(name, width, resyncs, resyncs_code) { name, width, (const struct topdown_event[]){ \
	{ "ex_ret_ops", 0xc1, OF_SLOTS }, \
	{ "ex_ret_ucode_ops", 0x1000000c2, OF_SLOTS }, \
	{ "de_src_op_disp.all", 0x7aa, OF_SLOTS }, \
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0, OF_SLOTS }, \
	{ "de_no_dispatch_per_slot.no_ops_from_frontend.cycles", 0x1000001a0 | (width) << 24, OF_CYCLES }, \
	{ "de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, OF_SLOTS }, \
	{ "ex_no_retire.load_not_complete", 0xa2d6, OF_CYCLES }, \
	{ "ex_no_retire.not_complete", 0x2d6, OF_CYCLES }, \
	{ "ex_ret_brn_misp", 0xc3, OF_RESTARTS }, \
	{ resyncs, resyncs_code, OF_RESTARTS }, \
	{ NULL, 0, 0 }, \
}, { \
	[TOPDOWN_SLOTS] = SLOTS_OF_CYCLES, \
	[TOPDOWN_RETIRING] = "{ex_ret_ops}", \
	[TOPDOWN_BAD_SPECULATION] = "{de_src_op_disp.all} - {retiring}", \
	[TOPDOWN_FRONTEND] = "{de_no_dispatch_per_slot.no_ops_from_frontend}", \
	[TOPDOWN_BACKEND] = "{de_no_dispatch_per_slot.backend_stalls}", \
	[TOPDOWN_SMT] = "{topdown-slots} - {de_src_op_disp.all} - {frontend-bound} - {backend-bound}", \
	[TOPDOWN_HEAVY] = "{ex_ret_ucode_ops}", \
	[TOPDOWN_MISPREDICTS] = "{bad-speculation} * {ex_ret_brn_misp} / ({ex_ret_brn_misp} + {" resyncs "})", \
	[TOPDOWN_FETCH_LATENCY] = "{width} * {de_no_dispatch_per_slot.no_ops_from_frontend.cycles}", \
	[TOPDOWN_MEMORY] = "{backend-bound} * {ex_no_retire.load_not_complete} / {ex_no_retire.not_complete}", \
} }

static const struct topdown_model zen_4 = ZEN("Zen 4", 6, "resyncs_or_nc_redirects", 0x96);
static const struct topdown_model zen_5 = ZEN("Zen 5", 8, "bp_redirects.resync", 0x19f);

static const struct topdown_event neoverse_events[] = {
	{ "br_mis_pred", 0x10, OF_RESTARTS },
	{ "op_retired", 0x3a, OF_SLOTS },
	{ "op_spec", 0x3b, OF_SLOTS },
	{ "stall_slot_backend", 0x3d, OF_SLOTS },
	{ "stall_slot_frontend", 0x3e, OF_SLOTS },
	{ "stall_slot", 0x3f, OF_SLOTS },
	{ NULL, 0, 0 },
};

/* A mispredicted branch costs four cycles, which the stall events count as well. `excess` corrects two of those. */
#define NEOVERSE(name, width, excess, frontend_penalty, backend_penalty) { name, width, neoverse_events, { \
	[TOPDOWN_SLOTS] = SLOTS_OF_CYCLES, \
	[TOPDOWN_RETIRING] = "{op_retired} / {op_spec} * ({topdown-slots} - ({stall_slot}" excess "))", \
	[TOPDOWN_BAD_SPECULATION] = "(1 - {op_retired} / {op_spec}) * ({topdown-slots} - ({stall_slot}" excess ")) + " \
		"4 * {width} * {br_mis_pred}", \
	[TOPDOWN_FRONTEND] = "{stall_slot_frontend}" excess " - " frontend_penalty " * {width} * {br_mis_pred}", \
	[TOPDOWN_BACKEND] = "{stall_slot_backend}" backend_penalty, \
} }

static const struct topdown_model neoverse_v1 = NEOVERSE("Neoverse V1", 8, "", "4", "");
static const struct topdown_model neoverse_n2 =
	NEOVERSE("Neoverse N2 or V2", 0, "", "1", " - 3 * {width} * {br_mis_pred}");

/* Before r0p3, the two events count one slot too many in each cycle. */
static const struct topdown_model early_neoverse_n2 =
	NEOVERSE("Neoverse N2", 0, " - {cycles}", "1", " - 3 * {width} * {br_mis_pred}");

#define INTEL(models) "GenuineIntel-6-@(" models ")?(-*)"
#define AMD(family, models) "AuthenticAMD-" family "-@(" models ")?(-*)"

/* The first row that matches counts. `atom` is for the small cores of a hybrid CPU. */
static const struct {
	const char *ids; /* a pattern for fnmatch */
	const struct topdown_model *model, *atom;
} cpus[] = {
	{ INTEL("4E|5E|8E|9E|A5|A6|55"), &skylake, NULL },
	{ INTEL("7D|7E|6A|6C|8C|8D|A7"), &ice_lake, NULL },
	{ INTEL("8F|CF|AD|AE"), &golden_cove, NULL },
	{ INTEL("97|9A|B7|BA|BF"), &golden_cove, &gracemont },
	{ INTEL("AA|AC"), &golden_cove, &crestmont },
	{ INTEL("BE"), &gracemont, NULL },
	{ INTEL("AF|B6"), &crestmont, NULL },
	{ AMD("25", "[167A][[:xdigit:]]"), &zen_4, NULL },
	{ AMD("26", "?([12467])[[:xdigit:]]"), &zen_5, NULL },
	{ "0x*(0)410fd49[012]", &early_neoverse_n2, NULL },
	{ "0x*(0)41?fd4[9f]?", &neoverse_n2, NULL },
	{ "0x*(0)41?fd40?", &neoverse_v1, NULL },
};

static const struct slots_event slots_events[] = {
	{ "slots", SLOTS_CODE, "topdown.slots_p", 1 },
	{ "topdown-retiring", 0x8000, "uops_retired.slots", 1 },
	{ "topdown-fe-bound", 0x8200, "idq_uops_not_delivered.core", 1 },
	{ "topdown-fe-bound", 0x8200, "idq_bubbles.core", 1 },
	{ "topdown-be-bound", 0x8300, "topdown.backend_bound_slots", 1 },
	{ "topdown-heavy-ops", 0x8400, "uops_retired.heavy", 1 },
	{ "topdown-br-mispredict", 0x8500, "topdown.br_mispredict_slots", 1 },
	{ "topdown-fetch-lat", 0x8600, "idq_bubbles.cycles_0_uops_deliv.core", 6 },
	{ "topdown-mem-bound", 0x8700, "topdown.memory_bound_slots", 1 },
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */

const struct topdown_model *topdown_model_find(const char *cpu_id, const char *pmu_name, bool has_smt)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		if (fnmatch(cpus[i].ids, cpu_id, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
			continue;
		if (strcmp(pmu_name, "cpu_atom") == 0)
			return cpus[i].atom;
		return cpus[i].model == &skylake && has_smt ? &skylake_with_smt : cpus[i].model;
	}
	return NULL;
}

const struct topdown_event *topdown_model_event(const struct topdown_model *model, const char *name)
{
	for (const struct topdown_event *event = model ? model->events : NULL; event && event->name; event++)
		if (strcasecmp(event->name, name) == 0)
			return event;
	return NULL;
}

double topdown_model_peak_rate(const struct topdown_model *model, uint64_t code)
{
	const double cycles = 3e9, usual_width = 6, cycles_per_restart = 16;

	for (const struct topdown_event *event = model ? model->events : NULL; event && event->name; event++)
		if (event->code == code)
			return event->unit == OF_SLOTS    ? cycles * (model->width ? model->width : usual_width)
			       : event->unit == OF_CYCLES ? cycles
			                                  : cycles / cycles_per_restart;
	return 0;
}

const struct slots_event *slots_event_for(const char *sampled)
{
	const char *const name = strchrnul(sampled, '/');

	for (size_t i = 0; *name && i < ARRAY_SIZE(slots_events); i++) {
		const size_t length = strlen(slots_events[i].sampled);

		if (strncmp(name + 1, slots_events[i].sampled, length) == 0 && strcmp(name + 1 + length, "/") == 0)
			return &slots_events[i];
	}
	return NULL;
}

bool slots_code_is_member(uint64_t code)
{
	return (code & ~UINT64_C(0x700)) == 0x8000;
}
