! LIKWID's markers for Fortran. likwid.mod is this file compiled by gfortran; another compiler must make its own.
module likwid
  interface
    subroutine likwid_markerInit()
    end subroutine
    subroutine likwid_markerThreadInit()
    end subroutine
    subroutine likwid_markerNextGroup()
    end subroutine
    subroutine likwid_markerClose()
    end subroutine
    subroutine likwid_markerRegisterRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerStartRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerStopRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerResetRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerGetRegion(tag, nr_events, events, time, count)
      character(*), intent(in) :: tag
      integer, intent(inout) :: nr_events
      double precision, intent(out) :: events(*), time
      integer, intent(out) :: count
    end subroutine
  end interface
end module
