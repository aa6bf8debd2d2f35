Name: %{called}
Version: %{number}
Release: 1
Summary: A package for the tests
License: none
BuildArch: noarch
%{?needs:Requires: %{needs}}

%description
A package for the tests.

%install
mkdir -p %{buildroot}/etc %{buildroot}/usr/share/%{name}
echo "size 1" >%{buildroot}/etc/%{name}.conf
echo %{version} >%{buildroot}/usr/share/%{name}/version

%files
%config(noreplace) /etc/%{name}.conf
/usr/share/%{name}
