! Times an asynchronous region with each of Fortran's clocks. For the marks, see tests/marks.py.
program fortran_timers
  implicit none
  real :: a(2048) = 0, from, to
  integer(8) :: first, middle, last

  !$acc data copy(a)
  call relax()
  !$acc wait
  call cpu_time(from)
  call relax()
  call cpu_time(to)  ! finds: timer-misses-work
  !$acc wait
  call system_clock(first)
  call relax()
  call system_clock(middle)  ! finds: timer-misses-work
  !$acc wait
  call system_clock(first)
  call relax()
  !$acc wait
  call system_clock(last)
  !$acc end data
  print *, a(1), to - from, middle - first, last - first
contains
  subroutine relax()
    integer :: i, k
    !$acc parallel loop async(1) present(a)
    do i = 1, size(a)
      !$acc loop seq
      do k = 1, 4000000
        a(i) = a(i) * 0.999 + 1.0
      end do
    end do
  end subroutine
end program
