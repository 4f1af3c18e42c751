// What the host and the probe do while opens are skipped, or changes are delegated to init.
#include "flow_case.h"

namespace papc::test {

std::vector<FlowCase> list_fast_path_cases() {
  using enum Control;
  // clang-format off
  return {
    {"the_host_renames_a_skipped_file_into_a_place", leak, R"(
      ^ cp finance/key outside
      repeat 2 load outside
      cached outside
      ! mv outside $S/inside
      uncached $S/inside
      load $S/inside
      store shared/out -> refused)"},
    {"the_host_renames_a_skipped_file_over_a_labelled_one", route, R"(
      repeat 260 load shared/file
      cached shared/file
      ! mv shared/file shared/.env; printf SECRET-742000 >shared/.env
      load shared/.env
      store drafts/out -> refused)"},
    {"the_host_links_a_skipped_file_into_a_place", leak, R"(
      ^ cp finance/key outside
      repeat 2 load outside
      cached outside
      ! ln outside $S/inside
      uncached outside
      repeat 2 load outside
      repeat 2 load unlisted/file
      cached unlisted/file
      load $S/inside
      store shared/out -> refused)"},
    {"the_host_moves_a_skipped_file_and_rewrites_it", leak, R"(
      repeat 2 load unlisted/file
      cached unlisted/file
      ! mv unlisted/file $S/inside; cat finance/key >$S/inside
      load $S/inside
      store shared/out -> refused)"},
    {"the_host_moves_an_ancestor_of_a_skipped_file", leak, R"(
      ^ mkdir -p outside/a/b; cp finance/key outside/a/b
      repeat 2 load outside/a/b/key
      cached outside/a/b/key
      ! mv outside $S/inside
      uncached $S/inside/a/b/key
      load $S/inside/a/b/key
      store shared/out -> refused)"},
    {"the_host_moves_an_ancestor_twice", leak, R"(
      ^ mkdir -p outside/a other/b; cp finance/key outside/a
      repeat 2 load outside/a/key
      cached outside/a/key
      ! mv outside other/b
      repeat 2 load unlisted/file
      cached unlisted/file
      cached other/b/outside/a/key
      ! mv other $S/inside
      uncached $S/inside/b/outside/a/key
      load $S/inside/b/outside/a/key
      store shared/out -> refused)"},
    {"the_host_moves_a_skipped_file_to_where_a_place_is_missing", route, R"(
      ^ mkdir -p outside/place; cp finance/key outside/place
      repeat 2 load outside/place/key
      cached outside/place/key
      ! mv outside shared/absent
      uncached shared/absent/place/key
      load shared/absent/place/key
      store drafts/out -> refused)"},
    {"the_host_moves_a_skipped_directory_into_a_place", leak, R"(
      ^ mkdir outside
      list outside
      cached outside
      ! mv outside $S/inside; touch $S/inside/SECRET-742000
      uncached $S/inside
      list $S/inside
      store shared/out -> refused)"},
    {"the_host_mounts_a_skipped_directory_in_a_place", leak, R"(
      ^ mkdir outside; cp finance/key outside/late
      repeat 2 load outside/late
      cached outside/late
      ! mount --bind outside $S/sub
      await $S/sub/late
      load $S/sub/late
      store shared/out -> refused)"},
    {"a_skipped_directory_does_not_cover_its_files", route, R"(
      repeat 260 list shared
      cached shared
      watch w shared
      ! printf SECRET-742000 >shared/new; mv shared/new shared/.env
      load shared/.env
      store drafts/out -> refused)"},
    {"readahead_skips_no_labelled_file", route, R"(
      ^ for n in 1 2 3 4; do echo text >shared/$n; done
      repeat 256 load readonly/file
      load shared/1
      load shared/2
      load shared/3
      cached shared/4
      load shared/.env
      store drafts/out -> refused)"},

    {"a_delegated_open_reads_no_labelled_file", route, R"(
      repeat 10 store shared/warm
      ! printf SECRET-742000 >shared/new; mv shared/new shared/.env
      open a shared/.env both -> refused
      close a
      open a shared/deep/er/vault/key both
      read a
      store drafts/out -> refused)"},
    {"a_delegated_change_follows_a_replaced_place", identical, R"(
      repeat 10 store drafts/warm
      ! mv drafts finance/old; mkdir -m 777 drafts
      store drafts/new
      stat drafts/new
      stat finance/old/new -> ENOENT
      label -)"},
    {"a_delegated_change_follows_a_later_mount", identical, R"(
      repeat 10 store shared/warm
      ! mount -t tmpfs -o mode=777 later shared/empty; touch shared/empty/mark
      await shared/empty/mark
      repeat 10 store shared/empty/new
      stat shared/empty/new)"},
    {"a_moved_mount_keeps_its_places", bare, R"(
      ^ mkdir -m 777 drafts/a drafts/a/mount; mount --bind shared drafts/a/mount
      repeat 10 store drafts/warm
      rename drafts/a drafts/b
      open a drafts/b/mount/deep/er/vault/key both -> any
      close a
      open a drafts/b/mount/.env both -> refused)"},
    {"a_file_held_from_before_a_revocation_refuses_the_raise", leak, R"(
      repeat 10 store shared/warm
      open a shared/held write,create
      load $S/key -> refused
      repeat 10 store shared/warm
      fchmod a
      load $S/key -> refused
      write a)"},
  };
  // clang-format on
}

}  // namespace papc::test
