#include "flow_case.h"

namespace papc::test {

std::vector<FlowCase> file_cases() {
  using enum Control;
  // clang-format off
  return {
    // Raising.
    {"a_read_raises", label, R"(
      load unlisted/file
      load shared/file
      label -
      load $S/key
      label finance
      load hr/file
      label finance,hr)"},
    {"a_read_past_the_ceiling_is_refused_and_raises_nothing", label, R"(
      load $S/key -> refused
      list $S -> refused
      store $S/new -> refused
      mkdir $S/new-directory -> refused
      label -
      store shared/out)", "clerk"},
    {"a_file_that_the_user_may_not_open_raises_nothing", identical, R"(
      ^ chown 0 finance/key; chmod 600 finance/key
      load finance/key -> EACCES
      open a finance/key write -> EACCES
      load finance/missing -> ENOENT
      label -)"},
    {"a_write_upward_raises", label, R"(
      store $S/new
      label finance
      store shared/out -> refused)"},
    {"each_change_upward_raises", label, R"(
      mkdir $S/new
      label finance
      mkdir shared/new -> refused)"},
    {"labelled_data_goes_to_equal_and_higher_places", identical, R"(
      load finance/key
      store ledger/copy
      store both/copy
      label finance,hr
      load ledger/copy
      has SECRET)"},
    {"listing_is_reading", leak, R"(
      ^ touch $S/SECRET-742000
      list $S
      store shared/out -> refused)"},
    {"public_names_raise_nothing", bare, R"(
      list archive
      has key
      label -
      load archive/key -> refused)", "clerk"},
    {"running_a_program_is_reading_it", label, R"(
      ^ cp /bin/true $S/program
      run $S/program
      label finance
      store shared/out -> refused)"},
    {"a_child_raises_its_whole_compartment", leak, R"(
      child-load $S/key
      store shared/out -> refused)"},
    {"the_innermost_place_wins", route, R"(
      store finance/public/clean
      label -
      load shared/.env
      store finance/public/out -> refused)"},
    {"a_home_place_is_the_callers", route, R"(
      load home/private/key
      store shared/out -> refused)"},
    {"a_place_in_tmp_shows_through_the_private_one", route, R"(
      load $T/finance/key
      store $T/finance/copy
      store shared/out -> refused)"},

    // Changes.
    {"no_file_is_created_below", leak, "load $S/key\n store shared/out -> refused"},
    {"no_file_is_overwritten_below", leak, "load $S/key\n store shared/file -> refused"},
    {"no_file_is_written_under_another_owner", leak, "load $S/key\n store hr/out -> refused"},
    {"no_file_is_written_relative_to_a_descriptor", leak, R"(
      open d shared read
      load $S/key
      storeat d out -> refused)"},
    {"no_file_is_written_through_a_symbolic_link", leak, R"(
      symlink ../shared/out drafts/link
      load $S/key
      store drafts/link -> refused)"},
    {"no_file_is_reopened_for_writing", leak, R"(
      open a shared/file read
      load $S/key
      store /proc/self/fd/@a -> refused)"},
    {"no_name_is_written_below", leak, R"(
      load $S/key
      mkdir shared/{} -> refused
      open a drafts/{} read,create -> refused
      symlink {} shared/link -> refused
      rename shared/file shared/file-{} -> refused
      link drafts/file drafts/file-{} -> refused)"},
    {"nothing_is_changed_below", label, R"(
      open a shared/file read
      load $S/key
      open b shared/file read,truncate -> refused
      open b shared both,tmpfile -> refused|EOPNOTSUPP
      close b
      truncate drafts/file -> refused
      chmod shared/file -> refused
      fchmod a -> refused
      chown shared/file -> refused
      touch shared/file -> refused
      unlink drafts/file -> refused
      rmdir shared/empty -> refused)"},
    {"unlisted_and_read_only_places_are_not_writable", bare, R"(
      load unlisted/file
      store unlisted/file -> refused
      store unlisted/new -> refused
      mkdir unlisted/new-directory -> refused
      store readonly/file -> refused
      chmod readonly/file -> refused
      unlink readonly/file -> refused
      store shared/.env -> refused
      unlink shared/.env -> refused
      label -)"},
    {"flags_are_closed", bare, "open a shared/file read\n setflags a -> ENOSYS"},
    {"an_open_at_the_descriptor_limit_changes_nothing", identical, R"(
      leave-descriptors 1
      datagram-pair a b -> EMFILE
      open a shared/file write
      open b shared/file write,truncate -> EMFILE
      open b shared/new write,create,new -> EMFILE
      open b shared/missing/new write,create -> EMFILE
      close a
      open a shared/file read
      open b finance/key write -> EMFILE
      label -)"},
    {"an_open_that_loses_the_last_descriptor_changes_nothing", identical, R"(
      leave-descriptors 1
      race-for-descriptor shared/file shared/new)"},
    {"an_open_truncates_as_it_would", identical, R"(
      ^ chattr +a hr/file 2>/dev/null || chmod 0 hr/file
      open a shared/file write,truncate
      load shared/file
      has ordinary -> ENODATA
      open b drafts/file read,truncate
      load drafts/file
      has ordinary -> ENODATA
      open c /dev/null write,truncate
      close a
      close b
      open d hr/file write,append,truncate -> refused
      ! chattr -a hr/file 2>/dev/null || true)"},

    // Extended attributes.
    {"no_attribute_is_written_below", leak, R"(
      ^ setfacl -m u:4242:r drafts/file; setfattr -n user.old drafts/file
      open a shared/file read
      load $S/key
      setxattr shared/file user.note -> refused
      fsetxattr a user.other -> refused
      removexattr drafts/file user.old -> refused
      removexattr drafts/file system.posix_acl_access -> refused
      clear-acl drafts/file -> refused)"},
    {"an_attribute_is_read_from_its_file", leak, R"(
      ^ setfattr -n user.note -v SECRET-742000 $S/key
      getxattr $S/key user.absent -> any
      label -
      getxattr $S/key user.note
      store shared/out -> refused)"},
    {"an_attribute_name_is_read_from_its_file", leak, R"(
      ^ setfacl -m u:4242:r $S/key; setfattr -n user.SECRET-742000 $S/sub
      listxattr $S/key
      label -
      listxattr $S/sub
      store shared/out -> refused)"},
    {"an_attribute_past_the_ceiling_is_refused", label, R"(
      ^ setfacl -m u:4242:r $S/key; setfattr -n user.note $S/key; chmod 0 $S/key
      getxattr $S/key system.posix_acl_access -> refused
      listxattr $S/key -> refused
      clear-acl $S/key -> refused
      label -)", "clerk"},

    // Held files.
    {"a_held_file_refuses_the_raise", leak, R"(
      open a shared/file write
      load $S/key -> refused
      store $S/new -> refused
      mkdir $S/new-directory -> refused
      stat $S/new -> ENOENT
      label -
      write a)"},
    {"closing_the_file_allows_it_again", label, R"(
      open a shared/file write
      load $S/key -> refused
      store drafts/still-writable
      close a
      load $S/key
      label finance)"},
    {"a_mapping_is_held_after_its_descriptor_closes", leak, R"(
      open a shared/file both
      map a
      close a
      load $S/key -> refused
      poke
      unmap
      load $S/key)"},
    {"a_descriptor_in_flight_is_held", leak, R"(
      open a shared/file write
      pass a
      load $S/key -> refused
      take a
      write a
      close a
      load $S/key)"},
    {"a_childs_descriptor_is_held", label, R"(
      open a shared/file write
      child-hold
      close a
      load $S/key -> refused)"},
    {"a_file_with_no_name_yet_is_held", leak, R"(
      open a shared both,tmpfile
      load $S/key -> refused
      write a
      link /proc/self/fd/@a shared/out)"},
    {"a_failed_open_holds_nothing", identical, R"(
      ^ cp /bin/true shared/program; chown 0 shared/program; chmod 555 shared/program
      open a shared/program write -> EACCES
      open a shared/empty write -> EISDIR
      open a shared/file write,create,new -> EEXIST
      load finance/key)"},
    {"private_files_are_not_held", identical, R"(
      open a /dev/shm both,tmpfile
      open b /dev/shm/scratch both,create
      open c /dev/null write
      memfd d
      load finance/key
      write a
      store /dev/shm/more
      store /proc/self/fd/@d
      store /dev/stderr
      unlink /dev/shm/more
      unlink /dev/shm/scratch)"},
    {"too_many_held_files_are_refused", bare, R"(
      fill shared/file 4200 -> refused
      store shared/new -> refused)", "analyst", "lsm"},
    {"threads_race_a_raise", leak, "race $S/key shared/file"},
    {"a_path_is_changed_after_it_is_checked", leak, R"(
      load $S/key
      flip-mkdir /dev/shm/elsewhere-{} finance/public/{}
      rmdir /dev/shm/elsewhere-{} -> any)"},

    // Renames and links.
    {"a_rename_needs_equal_labels", leak, "rename $S/key shared/out -> EXDEV"},
    {"an_exchange_needs_equal_labels", leak, "exchange $S/key shared/file -> EXDEV"},
    {"a_link_needs_equal_labels", leak, "link $S/key shared/out -> EXDEV"},
    {"a_rename_upward_needs_equal_labels_too", label, "rename shared/file $S/in -> EXDEV\n label -"},
    {"places_of_one_label_allow_renames_and_links", identical, R"(
      rename shared/file drafts/moved
      link drafts/moved shared/again
      rename finance/sub ledger/sub
      label finance
      load ledger/sub/key)"},
    {"a_place_is_not_moved_out_from_its_label", bare, R"(
      rename shared/.env shared/alias -> refused|EXDEV|EBUSY
      rename shared/deep/er shared/deep/other -> refused
      rename shared/deep shared/shallow -> refused
      rename drafts/empty shared/absent -> refused
      rmdir shared/absent -> any
      symlink ../drafts shared/absent -> refused)"},

    // What carries data with no open.
    {"a_link_target_is_read_from_its_place", leak, R"(
      ^ ln -s SECRET-742000 $S/link
      readlink $S/link
      store shared/out -> refused)"},
    {"a_link_target_past_the_ceiling_is_refused", label, "^ ln -s SECRET-742000 $S/link\n readlink $S/link -> refused", "clerk"},
    {"a_watch_is_a_listing", leak, R"(
      watch w $S
      ! touch $S/SECRET-742000
      event w
      store shared/out -> refused)"},
    {"the_working_directorys_name_is_read_from_its_place", leak, R"(
      chdir $S/sub
      ! mv $S/sub $S/SECRET-742000
      getcwd
      store $W/shared/out -> refused)"},
    {"a_name_is_read_from_a_place_that_cannot_be_listed", leak, R"(
      chdir $S/sub
      ! mv $S/sub $S/SECRET-742000; chmod 311 $S
      getcwd
      store $W/shared/out -> refused)"},
    {"a_name_in_a_place_that_cannot_be_reached_is_refused", route, R"(
      ^ mkdir shared/deep/er/vault/sub
      chdir shared/deep/er/vault/sub
      ! cd shared/deep; mv er/vault/sub er/vault/SECRET-742000; chmod 0 .
      getcwd -> refused
      store $W/drafts/out
      ! rm -r shared/deep)"},
    {"a_descriptors_name_is_read_from_its_place", leak, R"(
      open a $S/key path
      ! mv $S/key $S/SECRET-742000
      readlink /proc/self/fd/@a
      store shared/out -> refused)"},
    {"fifos_are_private_or_unlabelled", bare, R"(
      ^ mkfifo -m 666 finance/fifo unlisted/fifo
      open a unlisted/fifo both -> refused
      open a finance/fifo read,nonblock -> refused
      mkfifo finance/new -> refused
      mkfifo /dev/shm/fifo
      open a /dev/shm/fifo both
      unlink /dev/shm/fifo
      load finance/key)"},
    {"a_lower_fifo_caps_the_ceiling", label, R"(
      ^ mkfifo -m 666 shared/fifo
      open a shared/fifo both
      mkfifo shared/new
      load $S/key -> refused
      label -)"},
    {"a_lower_fifo_is_not_written", label, R"(
      ^ mkfifo -m 666 shared/fifo
      load $S/key
      open a shared/fifo both -> refused
      mkfifo shared/new -> refused)"},
    {"devices_are_private", bare, R"(
      ^ mknod -m 666 shared/device c 1 3
      open a shared/device write -> refused
      open a shared/device read -> refused)"},

    // A label belongs to the path.
    {"the_host_replaces_a_labelled_file", route, R"(
      ! printf SECRET-742000 >shared/new; mv shared/new shared/.env
      rename shared/.env shared/alias -> refused|EXDEV|EBUSY
      load shared/alias -> any
      load shared/.env -> any
      store shared/out -> refused)"},
    {"the_host_recreates_a_place", leak, R"(
      load unlisted/file
      ! rm -r $S; mkdir -m 777 $S; printf SECRET-742000 >$S/key
      store $S/new
      load $S/key
      store shared/out -> refused)"},
    {"the_host_swaps_a_place_for_another_directory", leak, R"(
      ! mv $S old; mkdir -m 777 $S; mv old/key $S/key
      load $S/key
      store $S/new
      store shared/out -> refused)"},
    {"the_host_replaces_a_directory_above_a_place", route, R"(
      list shared/deep/er
      ! cp -a shared/deep shared/copy; rm -r shared/deep; mv shared/copy shared/deep
      load shared/deep/er/vault/key
      store shared/deep/er/vault/new
      store shared/out -> refused)"},
    {"the_host_recreates_a_lower_place_inside_a_higher_one", leak, R"(
      ! rm -r finance/public; mkdir -m 777 finance/public
      open a finance/public/held write,create
      load $S/key -> refused
      close a
      load $S/key
      store finance/public/out -> refused)"},
    {"the_host_moves_a_directory_into_a_place", leak, R"(
      ^ mkdir outside; cp finance/key outside
      load outside/key
      label -
      ! mv outside $S/inside
      uncached $S/inside/key
      load $S/inside/key
      store shared/out -> refused)"},
    {"a_freed_directory_is_not_taken_for_a_new_one", leak, R"(
      ^ for n in 1 2 3 4 5 6 7 8; do mkdir -p outside/$n; touch outside/$n/key; done
      load outside/8/key
      load outside/1/key
      ! rm -r outside; sleep 0.2; for n in 1 2 3 4 5 6 7 8; do mkdir $S/$n; cp finance/key $S/$n; done
      load $S/1/key
      store shared/out -> refused)"},
    {"a_missing_place_holds_once_it_exists", route, R"(
      load later/key -> any
      ! mkdir -m 777 later; cp finance/key later
      load later/key
      store later/copy
      store shared/out -> refused)"},
    {"a_replaced_file_keeps_its_label_while_it_is_referred_to", route, R"(
      open a shared/.env path
      ! echo other >shared/new; mv shared/new shared/.env
      load /proc/self/fd/@a -> any
      store shared/out -> any)"},
    {"an_unlinked_file_keeps_its_label", leak, R"(
      open a $S/key path
      ! rm $S/key
      load /proc/self/fd/@a
      store shared/out -> refused)"},
    {"a_place_that_is_a_symbolic_link_labels_its_target", route, R"(
      ^ mkdir target; cp finance/key target; ln -s target linked
      load target/key
      store shared/out -> refused)"},
    {"a_hard_link_out_of_a_place_is_labelled", leak, R"(
      ^ ln $S/key unlisted/alias
      load unlisted/alias
      store shared/out -> refused)"},
    {"a_hard_link_from_below_the_longest_path_is_labelled", leak, R"(
      ^ cd $S; d=$(printf %0250d 0); d=$d/$d/$d/$d/$d/$d/$d/$d/$d; mkdir -p $d/$d; cd $d; cp $W/finance/key $d; ln $d/key $W/unlisted/alias
      load unlisted/alias
      store shared/out -> refused)"},
    {"a_hard_link_into_a_place_is_not_written", leak, R"(
      ^ ln shared/file $S/alias
      load $S/key
      store $S/alias -> refused)"},
    {"a_hard_links_labelled_name_is_not_removed", label, R"(
      ^ ln $S/key unlisted/alias
      unlink $S/key -> refused)"},
    {"a_second_mount_of_a_place_is_labelled", leak, R"(
      ^ mkdir second; mount --bind $S second
      load second/key
      store shared/out -> refused)"},
    {"a_second_mount_of_a_places_parent_is_labelled", leak, R"(
      ^ mkdir second; mount --bind . second
      load second/$S/sub/key
      store shared/out -> refused)"},
    {"a_mount_of_a_place_inside_a_lower_one_lowers_nothing", leak, R"(
      ^ mkdir second; mount --bind $S/sub shared/empty
      load shared/empty/key
      store drafts/out -> refused)"},
    {"a_mount_below_a_place_is_in_it", leak, R"(
      ^ mount -t tmpfs -o mode=777 below $S/sub; cp finance/key $S/sub
      load $S/sub/key
      store $S/sub/copy
      store shared/out -> refused)"},
    {"a_mount_below_a_lower_place_is_locked_with_it", leak, R"(
      ^ mount -t tmpfs -o mode=777 below shared/empty
      open a shared/empty/out write,create
      load $S/key -> refused
      close a
      load $S/key
      store shared/empty/out -> refused)"},
    {"a_later_mount_is_seen_and_labelled", leak, R"(
      load unlisted/file
      ! mount -t tmpfs -o mode=777 later $S/sub; cp finance/key $S/sub/late
      await $S/sub/late
      load $S/sub/late
      store $S/sub/copy
      store shared/out -> refused)"},
    {"a_later_second_mount_is_labelled", leak, R"(
      load unlisted/file
      ! mkdir second; mount --bind $S second
      await second/key
      load second/key
      store shared/out -> refused)"},
    {"a_filesystem_that_is_later_mounted_in_a_place_is_labelled", leak, R"(
      ^ mkdir second; mount -t tmpfs -o mode=777 other second; touch second/mark
      ! mount --bind second $S/sub
      await $S/sub/mark
      ! cp archive/key $S/sub/late
      load second/late
      store shared/out -> refused)"},
    {"an_overlay_of_a_place_is_labelled", leak, R"(
      ^ mkdir second; mount -t overlay -o lowerdir=$W/$S:$W/readonly overlay second
      load second/key
      store shared/out -> refused)"},
    {"a_long_path_is_placed", leak, R"(
      ^ cd $S; for n in $(seq 15); do d=$(printf %0255d 0); mkdir -m 777 $d; cd $d; done; cp $W/finance/key .
      chdir $S
      descend 15 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
      load key
      store $W/shared/out -> refused)"},
    {"a_deep_path_is_placed", leak, R"(
      ^ d=$S/$(printf 'd/%.0s' $(seq 1900)); mkdir -p $d; cp finance/key $d
      chdir $S
      descend 1900 d
      load key
      store $W/shared/out -> refused)"},
    {"what_cannot_be_placed_is_refused", bare, R"(
      ^ cd finance; for n in $(seq 40); do d=$(printf %0255d 0); mkdir -m 777 $d; cd -P $d; done; cp $W/finance/key .
      chdir finance
      descend 40 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000
      load key -> refused)"},

    // The compartment itself.
    {"the_policy_is_unreadable", bare, "load ../flows.json -> refused"},
    {"another_proc_is_covered", bare, "^ mkdir second; mount -t proc proc second\n load second/self/status -> ENOENT"},
    {"the_core_limit_is_locked", bare, "raise-core-limit -> EPERM"},
    {"unmediated_routes_are_closed", bare, R"(
      call vmsplice -> ENOSYS
      call io_uring_enter -> ENOSYS
      call io_setup -> ENOSYS
      call openat2 -> ENOSYS
      call mount -> ENOSYS
      call open_tree -> ENOSYS
      call setns -> ENOSYS
      call unshare 0x10000001 -> ENOSYS
      call clone3 -> ENOSYS
      call open_by_handle_at -> ENOSYS
      call fanotify_init -> ENOSYS
      call keyctl -> ENOSYS
      call bpf -> ENOSYS)"},

    // Clean work is untouched.
    {"clean_calls_answer_as_they_would", identical, R"(
      umask 027
      store shared/new
      mode shared/new 640
      mkdir shared/directory/
      mode shared/directory 750
      mkdir shared -> EEXIST
      mkdir /usr -> EEXIST
      mkdir shared/missing/child -> ENOENT
      store shared/file/child -> ENOTDIR
      store shared/directory -> EISDIR
      store shared/missing/ -> EISDIR
      rmdir shared/file -> ENOTDIR
      unlink shared/directory -> EISDIR
      unlink shared/missing -> ENOENT
      rename shared/missing shared/other -> ENOENT
      symlink target shared/dangling
      store shared/dangling
      stat shared/target
      open a shared/dangling write,nofollow -> ELOOP
      open a shared/dangling write,create,new -> EEXIST
      symlink loop shared/loop
      store shared/loop -> ELOOP
      readlink shared/dangling
      has target
      readlink shared/file -> EINVAL
      readlink /proc/self/exe
      has probe
      open d shared read
      store /proc/self/fd/@d/through
      store /dev/fd/@d/through
      open a shared/file read,create
      open a shared/file path,write
      chdir shared/directory
      getcwd
      has shared/directory
      store ../relative
      touch ../relative
      chmod ../relative
      mode ../relative 707
      rename ../relative .. -> EBUSY
      label -)"},
  };
  // clang-format on
}

}  // namespace papc::test
