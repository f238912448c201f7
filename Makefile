# SPDX-License-Identifier: MIT
#
#   make		build/drmscope, and the library in build/lib
#   make install	with prefix, DESTDIR and the other variables of install.mk; and uninstall
#   make check		the unit tests, under ASan and UBSan
#   make lint		clang-format, clang-tidy, shellcheck, flake8 and mypy
#   make format		apply clang-format
#
# O=dir builds elsewhere, V=1 shows the commands, and WERROR=1 makes warnings fatal.

O ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)

VERSION := $(shell sed -n 's/^\#define DRMSCOPE_VERSION *"\(.*\)"/\1/p' include/drmscope.h)
SONAME := libdrmscope.so.0

PACKAGES := libbpf libdrm libpci
# A command whose library is missing is left out, and says so when it is run.
OPTIONAL := $(foreach p,libarchive libmicrohttpd ncursesw libprotobuf-c, \
	$(shell $(PKG_CONFIG) --exists $(p) && echo $(p)))
LEFT_OUT := $(if $(filter libmicrohttpd,$(OPTIONAL)),,user/tools/cmd/serve/http.c) \
	$(if $(filter ncursesw,$(OPTIONAL)),,user/tools/cmd/top/%) \
	$(if $(filter libprotobuf-c,$(OPTIONAL)),,user/tools/cmd/record/% user/tools/format/perfetto%)
CLI_PACKAGES := json-c $(OPTIONAL)
AMDGPU_IDS ?= \
	$(shell env -u PKG_CONFIG_SYSROOT_DIR $(PKG_CONFIG) --variable=prefix libdrm)/share/libdrm/amdgpu.ids

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# The skeleton is generated, and the libraries' headers are not ours to warn about.
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -fno-strict-aliasing -Iinclude -Iuser/lib \
	-Iuser/tools -iquote user -iquote bpf -isystem $(O)/bpf -isystem $(O)/proto \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(CLI_PACKAGES))) \
	$(patsubst %,-DHAVE_%,$(shell echo $(OPTIONAL) | tr a-z- A-Z_)) \
	-DAMDGPU_IDS_PATH='"$(AMDGPU_IDS)"' $(WARNINGS)
PRODUCT_FLAGS := $(BASE_FLAGS) -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -pthread -lm -ldl
# libarchive and libmicrohttpd are loaded at run time, by the commands that use them.
CLI_LIBS := $(shell $(PKG_CONFIG) --libs $(filter-out libarchive libmicrohttpd,$(CLI_PACKAGES)))

MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
# clang's BPF target does not look where Debian keeps asm/. The exchanging atomics need v3.
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -fno-strict-aliasing $(WARNINGS) -Wno-unused-parameter \
	-idirafter $(PKG_CONFIG_SYSROOT_DIR)/usr/include/$(MULTIARCH) -idirafter /usr/$(MULTIARCH)/include \
	$(shell $(PKG_CONFIG) --cflags libbpf) $(if $(filter x86_64-%,$(MULTIARCH)),-D__TARGET_ARCH_x86)

LIB_SOURCES := $(sort $(shell find user/lib -name '*.c'))
TOOL_SOURCES := $(shell find user/tools -name '*.c')
CLI_SOURCES := $(sort $(filter-out $(LEFT_OUT),$(TOOL_SOURCES)) $(filter %/main.c,$(TOOL_SOURCES)))
PROTOS := $(filter-out $(LEFT_OUT),$(wildcard user/tools/format/*.proto))
PROTO_HEADERS := $(PROTOS:user/tools/format/%.proto=$(O)/proto/%.pb-c.h)
PROTO_OBJECTS := $(PROTO_HEADERS:.h=.o)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(O)/%.o)
BASE_OBJECTS := $(filter $(O)/user/lib/base/%,$(LIB_OBJECTS))
SKELETON := $(O)/bpf/sched.skel.h $(O)/bpf/dependencies.skel.h
SHARED := $(O)/lib/libdrmscope.so.$(VERSION)
STATIC := $(O)/lib/libdrmscope.a
INJECT_OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard user/inject/*.c)))
INJECT := $(O)/lib/drmscope/libdrmscope-inject.so

Q := $(if $(filter 1,$(V)),,@)
SILENT := $(filter 1,$(V))$(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(if $(SILENT),:,printf '  %-8s%s\n' $(1) $(2))
step = @mkdir -p $(@D); $(call say,$(1),$@)

.DELETE_ON_ERROR:
.PHONY: all clean FORCE

all: $(O)/drmscope $(SHARED) $(STATIC) $(INJECT)

$(O)/bpf/%.o: bpf/%.c Makefile
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

# Linking drops the DWARF and keeps the BTF.
$(O)/bpf/sched.linked.o: $(O)/bpf/drm_sched.bpf.o
$(O)/bpf/dependencies.linked.o: $(O)/bpf/dependencies.bpf.o
$(SKELETON:.skel.h=.linked.o):
	$(call step,LINK)
	$(Q)$(BPFTOOL) gen object $@ $^

$(SKELETON): %.skel.h: %.linked.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $(*F)_bpf >$@

$(addprefix $(O)/user/lib/jobs/drm_sched/,loader.o dependencies.o): $(SKELETON)

$(O)/proto/%.pb-c.c $(O)/proto/%.pb-c.h: user/tools/format/%.proto
	$(call step,PROTO)
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(O)/proto/%.o: $(O)/proto/%.c
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

# Is touched only when an optional library comes or goes.
$(O)/optional: FORCE
	@mkdir -p $(@D); echo $(OPTIONAL) | cmp -s - $@ || echo $(OPTIONAL) >$@

$(CLI_SOURCES:%.c=$(O)/%.o): $(PROTO_HEADERS) $(O)/optional

# objcopy cannot hide the symbols of an object that is left to link-time optimisation.
$(LIB_OBJECTS) $(INJECT_OBJECTS): private OBJECT_FLAGS := -fPIC -fvisibility=hidden -fno-lto

$(O)/user/%.o: user/%.c Makefile
	$(call step,CC)
	$(Q)$(CC) $(PRODUCT_FLAGS) $(CPPFLAGS) $(CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@

# A thread that is stuck in a sensor may outlive its monitor, so dlclose() must leave the code.
$(SHARED): $(LIB_OBJECTS) user/lib/libdrmscope.map
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared $(LIB_OBJECTS) -Wl,-soname,$(SONAME) \
		-Wl,--version-script,user/lib/libdrmscope.map -Wl,-z,defs -Wl,-z,nodelete \
		-Wl,--as-needed $(LIBS) $(LDLIBS) -o $@
	$(Q)ln -sf $(@F) $(@D)/$(SONAME) && ln -sf $(SONAME) $(@D)/libdrmscope.so

# It has a thread and an exit handler, which must outlast a dlclose().
$(INJECT): $(INJECT_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed \
		-pthread -ldl -o $@

# One object in which only the API is global, so that no other name can clash with a user's.
$(STATIC): $(LIB_OBJECTS)
	$(call step,AR)
	$(Q)$(CC) -r -nostdlib $^ -o $(@:.a=.o) && $(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $(@:.a=.o)

$(O)/libdrmscope.a: $(LIB_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# The program links what any user would, and so cannot reach past the API.
$(O)/drmscope: $(CLI_SOURCES:%.c=$(O)/%.o) $(PROTO_OBJECTS) $(BASE_OBJECTS) $(STATIC)
	$(call step,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(LIBS) $(CLI_LIBS) $(LDLIBS) -o $@

clean:
	rm -rf $(O)

include install.mk
include tests/tests.mk

# The release tests unpack systems in $(O)/install, which have names such as invoke-rc.d.
-include $(shell find $(O) -path $(O)/install -prune -o -name '*.d' -print 2>/dev/null)
