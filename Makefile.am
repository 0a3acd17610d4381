ACLOCAL_AMFLAGS = -I .autotools

# Installed files find each other by relative paths, so that the tree can be moved.
relative = $(shell realpath -sm --relative-to='$(1)' '$(2)')

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/lib \
	$(LMDB_CFLAGS) $(XXHASH_CFLAGS) $(ZSTD_CFLAGS) $(places)
places := -DVK_CUDA_HOME='"$(CUDA_DIR)"' -DVK_WORKER_DIR='"$(pkglibexecdir)"' \
	-DVK_WORKER_FROM_LIBDIR='"$(call relative,$(libdir),$(pkglibexecdir))"' \
	-DVK_WORKER_FROM_BINDIR='"$(call relative,$(bindir),$(pkglibexecdir))"'
AM_CFLAGS = -std=c11 -pthread -fno-semantic-interposition $(WARNINGS)
system_libs = $(XXHASH_LIBS) $(ZSTD_LIBS) -ldl -lpthread

include_HEADERS = include/valkern.h
pkginclude_HEADERS = $(dialect)
dialect = include/valkern/generic.cuh include/valkern/guards.cuh include/valkern/kernel.cuh \
	include/valkern/variant.cuh include/valkern/view.cuh
libc = lib/kernel/libc/assert.h lib/kernel/libc/cassert lib/kernel/libc/cfloat \
	lib/kernel/libc/climits lib/kernel/libc/cmath lib/kernel/libc/cstddef \
	lib/kernel/libc/cstdint lib/kernel/libc/cstdio lib/kernel/libc/float.h \
	lib/kernel/libc/limits.h lib/kernel/libc/math.h lib/kernel/libc/stdbool.h \
	lib/kernel/libc/stddef.h lib/kernel/libc/stdint.h lib/kernel/libc/stdio.h \
	lib/kernel/libc/stdlib.h lib/kernel/libc/string.h
builtins = kernels/cholesky.cu kernels/gemm.cu kernels/lu_solve.cu kernels/map.cu \
	kernels/stage.cuh kernels/tensor3.cu kernels/topk.cu kernels/transpose.cu

# Everything that runs in a user's process. It does not link LMDB, since it only reads.
noinst_LTLIBRARIES = libcore.la libwrite.la libworker.la libcli.la
libcore_la_SOURCES = lib/base/arena.c lib/base/arena.h lib/base/buf.c lib/base/buf.h \
	lib/base/error.c lib/base/error.h lib/base/fields.c lib/base/fields.h lib/base/hash.c \
	lib/base/hash.h lib/base/limits.h lib/base/log.c lib/base/log.h lib/base/map.c \
	lib/base/map.h lib/base/os.c lib/base/os.h \
	lib/base/settings.c lib/base/settings.h lib/base/text.c lib/base/text.h lib/expr/eval.c \
	lib/expr/expr.h lib/expr/parse.c lib/expr/pattern.c lib/expr/pattern.h lib/kernel/arch.c \
	lib/kernel/arch.h lib/kernel/embedded.h lib/kernel/macros.c lib/kernel/macros.h \
	lib/kernel/options.c lib/kernel/options.h lib/kernel/plan.c lib/kernel/plan.h \
	lib/kernel/scan.c lib/kernel/scan.h lib/kernel/shape.c lib/kernel/shape.h \
	lib/kernel/source.c lib/kernel/source.h lib/kernel/unit.c lib/kernel/unit.h lib/store/db.c \
	lib/store/db.h lib/store/entry.c lib/store/entry.h lib/store/explain.c lib/store/explain.h \
	lib/store/folder.c lib/store/folder.h lib/store/store.c lib/store/store.h lib/store/tree.c \
	lib/store/tree.h lib/compile/base.c lib/compile/base.h lib/compile/process.c \
	lib/compile/process.h lib/compile/protocol.c lib/compile/protocol.h lib/compile/queue.c \
	lib/compile/queue.h lib/compile/toolchain.c lib/compile/toolchain.h lib/launch/choose.c \
	lib/launch/choose.h lib/launch/code.c lib/launch/code.h lib/launch/context.c \
	lib/launch/context.h lib/launch/counters.c lib/launch/create.c lib/launch/driver.c \
	lib/launch/driver.h lib/launch/generic.c lib/launch/generic.h lib/launch/handles.h \
	lib/launch/launch.c lib/launch/open.c lib/launch/preload.c lib/launch/prime.c \
	lib/launch/prime.h lib/launch/record.c lib/launch/record.h lib/launch/variant.c \
	lib/launch/variant.h lib/launch/want.c lib/launch/want.h
nodist_libcore_la_SOURCES = embedded.c
libcore_la_LIBADD = $(system_libs)

libwrite_la_SOURCES = lib/store/cache.c lib/store/cache.h lib/store/pack.c lib/store/pack.h \
	lib/store/writer.c lib/store/writer.h
libwrite_la_LIBADD = $(LMDB_LIBS)
libworker_la_SOURCES = lib/worker/build.c lib/worker/build.h lib/worker/claims.c \
	lib/worker/claims.h lib/worker/cubin.c lib/worker/cubin.h lib/worker/nvrtc-api.h \
	lib/worker/nvrtc.c lib/worker/nvrtc.h lib/worker/program.c lib/worker/program.h \
	lib/worker/rewrite.c lib/worker/rewrite.h lib/worker/strays.c lib/worker/strays.h \
	lib/worker/watchdog.c lib/worker/watchdog.h
libcli_la_SOURCES = lib/cli/build.c lib/cli/check.c lib/cli/cli.c lib/cli/cli.h \
	lib/cli/demo.c lib/cli/device.c lib/cli/device.h lib/cli/doctor.c lib/cli/gpus.c \
	lib/cli/gpus.h lib/cli/list.c lib/cli/output.c lib/cli/output.h lib/cli/pack.c \
	lib/cli/progress.c lib/cli/progress.h lib/cli/prune.c lib/cli/recorded.c lib/cli/rows.c \
	lib/cli/rows.h lib/cli/shard.c lib/cli/show.c lib/cli/table.c lib/cli/table.h \
	lib/cli/verify.c lib/cli/warm.c lib/cli/work.c lib/cli/work.h

lib_LTLIBRARIES = libvalkern.la
libvalkern_la_SOURCES =
libvalkern_la_LIBADD = libcore.la
# nodelete: our thread-exit and fork handlers must outlive a dlclose().
libvalkern_la_LDFLAGS = -version-info 1:0:0 -Wl,--version-script=$(srcdir)/lib/valkern.sym -Wl,-z,nodelete
EXTRA_libvalkern_la_DEPENDENCIES = lib/valkern.sym

bin_PROGRAMS = valkern
valkern_SOURCES = lib/cli/main.c
valkern_LDADD = libcli.la libwrite.la libcore.la -lm

pkglibexec_PROGRAMS = valkern-worker
valkern_worker_SOURCES = lib/worker/main.c
valkern_worker_LDADD = libworker.la libwrite.la libcore.la

embedded.c: lib/kernel/embed.sh $(dialect) $(libc) $(builtins) Makefile
	$(AM_V_GEN)(cd $(srcdir) && sh lib/kernel/embed.sh vk_embedded_headers $(dialect) $(libc) && \
		sh lib/kernel/embed.sh vk_embedded_kernels $(builtins)) >$@.new && mv $@.new $@

EXTRA_DIST = bootstrap lib/kernel/embed.sh lib/valkern.sym $(libc) $(builtins)
CLEANFILES = embedded.c

# The manual keeps its folders, so that its pages still link to each other when installed.
dist_man1_MANS = doc/valkern.1
nobase_dist_doc_DATA = README doc/adopting.md doc/architecture.md doc/dialect.md doc/faults.md \
	doc/formats.md doc/kernels.md doc/kernels-figures.md doc/performance.md doc/settings.md \
	doc/shipping.md doc/solver.md doc/tutorial.md \
	doc/kernels-cholesky.svg doc/kernels-gemm.svg doc/kernels-lu_solve.svg doc/kernels-map.svg \
	doc/kernels-tensor3.svg doc/kernels-topk.svg doc/kernels-transpose.svg \
	doc/examples/smooth.c doc/examples/smooth.cu doc/examples/solver/CMakeLists.txt \
	doc/examples/solver/cg.c doc/examples/solver/cg.h doc/examples/solver/kernels.cu \
	doc/examples/solver/main.c doc/examples/solver/problem.c doc/examples/solver/problem.h

# These have $(places) in them.
lib/compile/process.lo lib/compile/toolchain.lo: Makefile

# Each of these adds to the lists above and to those that t/local.am starts.
include t/local.am
include lib/bindings/local.am
include t/adopt.am
include t/kernels.am
include t/faults.am
