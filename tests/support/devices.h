/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of sensors and of the commands that describe cards. */
#ifndef TESTS_DEVICES_H
#define TESTS_DEVICES_H

#include "support/json.h"

/* What `drmscope COMMAND --json` prints for a sysroot, or for this machine if @root is NULL. */
json_object *inquire(const char *command, const char *root);
/* The first device of one report. */
json_object *stat_device(const char *root);

/* Why a device's figure is absent, or "" if it is not. */
const char *reason_of(json_object *device, const char *key);
/* A property's entry in a device of `info`. */
json_object *property_of(json_object *device, const char *name);
/* Its value, as text_at() gives it. */
const char *property_value(json_object *device, const char *name);

/* Captures a sysroot, or this machine if @root is NULL, and returns where that is unpacked. */
const char *recapture(const char *root);

/* The directory with the stand-ins for NVIDIA's libraries. */
const char *stand_in_dir(void);

#endif
