! Marks code that must not wait for the GPU; see docs/gate.md. Compile this file with the program.
! It needs neither C nor CUDA, and nothing linked, except -ldl before glibc 2.34.
!
!     use whywait
!     call whywait_no_wait_begin()
!     ...
!     call whywait_end()
!
! Regions nest, belong to the thread that opens them, and reach whywait by NVTX's protocol: the tool
! gets a table of slots, and fills those that it knows. Other tools may expect more of the protocol,
! so only whywait is asked.
module whywait
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: whywait_no_wait_begin, whywait_may_wait_begin, whywait_range_begin, whywait_end

  integer(c_int), parameter :: nvtx_callbacks = 1, nvtx_core = 1, nvtx_push = 9, nvtx_pop = 11
  integer(c_int), parameter :: rtld_lazy = 1

  type, bind(c) :: callback_table
    integer(c_size_t) :: bytes
    type(c_funptr) :: slots
  end type

  ! Threads that attach at once all store the same values, so they need no lock.
  logical, volatile, save :: attached = .false.
  type(c_funptr), target, save :: push_slot = c_null_funptr, pop_slot = c_null_funptr
  type(c_ptr), target, save :: slots(0:nvtx_pop) = c_null_ptr
  type(callback_table), target, save :: callbacks

  interface
    type(c_ptr) function dlopen(path, mode) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: mode
    end function
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    integer(c_int) function initializer(get_table) bind(c)
      import
      type(c_funptr), value :: get_table
    end function
    integer(c_int) function pusher(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function popper() bind(c)
      import
    end function
  end interface

contains

  ! From here to whywait_end, a call that waits, or would if the GPU were busy, is an error.
  recursive subroutine whywait_no_wait_begin()
    call whywait_range_begin('whywait:no-wait')
  end subroutine

  ! Inside a no-wait region, a part that may wait.
  recursive subroutine whywait_may_wait_begin()
    call whywait_range_begin('whywait:may-wait')
  end subroutine

  ! A range for --range.
  recursive subroutine whywait_range_begin(name)
    character(*), intent(in) :: name
    procedure(pusher), pointer :: push
    integer(c_int) :: depth
    if (.not. attached) call attach()
    if (.not. c_associated(push_slot)) return
    call c_f_procpointer(push_slot, push)
    depth = push(trim(name) // c_null_char)
  end subroutine

  ! Ends the innermost region or range.
  recursive subroutine whywait_end()
    procedure(popper), pointer :: pop
    integer(c_int) :: depth
    if (.not. c_associated(pop_slot)) return
    call c_f_procpointer(pop_slot, pop)
    depth = pop()
  end subroutine

  recursive subroutine attach()
    character(4096) :: path
    type(c_ptr) :: tool
    type(c_funptr) :: symbol
    procedure(initializer), pointer :: initialize
    integer(c_int) :: done
    tool = c_null_ptr
    symbol = c_null_funptr
    call get_environment_variable('NVTX_INJECTION64_PATH', path)
    if (index(path, 'libwhywait') > 0) tool = dlopen(trim(path) // c_null_char, rtld_lazy)
    if (c_associated(tool)) symbol = dlsym(tool, 'InitializeInjectionNvtx2' // c_null_char)
    if (c_associated(symbol)) then
      call c_f_procpointer(symbol, initialize)
      done = initialize(c_funloc(whywait_nvtx_table))
    end if
    attached = .true.
  end subroutine

  recursive type(c_ptr) function whywait_nvtx_table(id) bind(c)
    integer(c_int), value :: id
    callbacks%bytes = c_sizeof(callbacks)
    callbacks%slots = c_funloc(whywait_nvtx_slots)
    whywait_nvtx_table = c_null_ptr
    if (id == nvtx_callbacks) whywait_nvtx_table = c_loc(callbacks)
  end function

  recursive integer(c_int) function whywait_nvtx_slots(part, table, last) bind(c)
    integer(c_int), value :: part
    type(c_ptr), intent(out) :: table
    integer(c_int), intent(out) :: last
    slots(nvtx_push) = c_loc(push_slot)
    slots(nvtx_pop) = c_loc(pop_slot)
    table = c_loc(slots)
    last = nvtx_pop
    whywait_nvtx_slots = merge(1, 0, part == nvtx_core)
  end function
end module
