/* Chooses the columns of figures that a snapshot has, which come before its labels. */
#pragma once

#include "src/report/layout/column_kinds.h"

void layout_add_figures(struct layout *layout);
